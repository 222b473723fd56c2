#include <limits>
#include <thread>

#include "tests/support/replay.h"

namespace dreamweir::test {
namespace {

using replay::Table;

constexpr int64_t kPlenty = 1 << 24;

int64_t BytesFor(int64_t chunks, int64_t rows) {
  return chunks * replay::Chunk::BytesFor(MakeChunk({}, rows));
}

void Add(Table& table, Key first, int64_t rows, const ChunkStyle& style = {}) {
  Must(table.Append(AppendOf({MakeChunk(first, rows, style)})));
}

// Also checks the probabilities that the table states.
void ExpectWeights(Table& table, int length, const std::map<Key, double>& weights) {
  const Samples draws = Must(SampleFrom(table, SampleOf(20'000, length)));
  ASSERT_TRUE(FollowsWeights(draws.counts(), weights));
  for (const SampledSequence& one : draws.sequences)
    ASSERT_NEAR(one.probability * draws.mass / weights.at(one.key), 1, 1e-6) << one.key.code();
}

TEST(TableTest, EverySequenceIsEquallyLikelyWhateverItsStreamOrChunk) {
  Table table({kPlenty});
  EXPECT_THAT(Must(SampleFrom(table, SampleOf(5, 3))).sequences, IsEmpty());
  Add(table, {1, 0, 0}, 2);
  EXPECT_THAT(Must(SampleFrom(table, SampleOf(5, 3))).sequences, IsEmpty());
  Add(table, {2, 0, 0}, 4);
  Add(table, {1, 0, 2}, 1);
  Add(table, {1, 0, 3}, 2, {.compressed = true});
  ExpectWeights(table, 3,
                {{{1, 0, 0}, 1}, {{1, 0, 1}, 1}, {{1, 0, 2}, 1}, {{2, 0, 0}, 1}, {{2, 0, 1}, 1}});
}

TEST(TableTest, PrioritiesAreRaisedToTheExponentAndNewRowsGetTheHighest) {
  Table table({kPlenty, {Kind::kPrioritized, 0.5}});
  Add(table, {1, 0, 0}, 4, {.priorities = {1, 4, 0, 9}});
  ExpectWeights(table, 2, {{{1, 0, 0}, 1}, {{1, 0, 1}, 2}});
  Must(table.UpdatePriorities(PrioritiesOf({{{1, 0, 0}, 0}, {{1, 0, 2}, 16}})));
  Add(table, {1, 0, 4}, 2);
  ExpectWeights(table, 2, {{{1, 0, 1}, 2}, {{1, 0, 2}, 4}, {{1, 0, 3}, 3}, {{1, 0, 4}, 4}});
}

TEST(TableTest, AReaderMayAskBeforeTheFirstChunkHasFixedTheStateInterval) {
  Table table({kPlenty, {Kind::kPrioritized}});
  Must(SampleFrom(table, SampleOf(1, 2)));
  Add(table, {1, 0, 0}, 3, {.state_interval = 40});
  Add(table, {1, 0, 3}, 5, {.state_interval = 40});  // It has no start.
  const Samples draws = Must(SampleFrom(table, SampleOf(2, 2)));
  EXPECT_THAT(draws.keys(), ElementsAre(Key{1, 0, 0}, Key{1, 0, 0}));
}

TEST(TableTest, TheNewestQuarterHasSevenTenthsOfTheDraws) {
  Table table({kPlenty, {Kind::kNewestQuarter}});
  for (int64_t row = 0; row < 4; ++row) Add(table, {1, 0, row}, 1);
  ExpectWeights(table, 1, {{{1, 0, 0}, 0.4}, {{1, 0, 1}, 0.4}, {{1, 0, 2}, 0.4}, {{1, 0, 3}, 2.8}});
}

TEST(TableTest, OnlineGivesEachNewSequenceOnceAndThenDraws) {
  Table table({kPlenty});
  Add(table, {1, 0, 0}, 900);
  v1::SampleRequest request = SampleOf(4, 4);
  request.set_online(true);
  Must(SampleFrom(table, request));
  Add(table, {2, 0, 0}, 5);
  Add(table, {1, 0, 900}, 2);
  Add(table, {2, 0, 5}, 5);
  EXPECT_THAT(Must(SampleFrom(table, request)).keys(),
              ElementsAre(Key{2, 0, 0}, Key{1, 0, 897}, Key{2, 0, 3}, Key{2, 0, 6}));
  for (const SampledSequence& one : Must(SampleFrom(table, request)).sequences)
    EXPECT_LT(one.probability, 0.01);
}

TEST(TableTest, HugePrioritiesLeaveNoRoundingErrorBehind) {
  Table table({kPlenty, {Kind::kPrioritized, 1}});
  for (int64_t row = 0; row < 3; ++row) Add(table, {1, 0, row}, 1, {.priorities = {0x1p-100}});
  Must(SampleFrom(table, SampleOf(0, 1)));
  for (const float priority : {3e38F, 0x1p-100F})
    Must(table.UpdatePriorities(PrioritiesOf({{{1, 0, 1}, priority}})));
  EXPECT_EQ(Must(SampleFrom(table, SampleOf(0, 1))).mass, 3 * 0x1p-100);
}

TEST(TableTest, RecencyHalvesAWeightInEachHalfLifeHoweverLongItRuns) {
  Table table({BytesFor(2, 3), {.kind = Kind::kRecency, .half_life = 2}});
  for (int64_t row = 0; row < 9000; row += 3) {
    Add(table, {1, 0, row}, 3);
    ASSERT_GT(Must(SampleFrom(table, SampleOf(1, 2))).mass, 1);
  }
  std::map<Key, double> weights;
  for (int64_t age = 1; age <= 5; ++age)
    weights[{1, 0, 8999 - age}] = std::exp2(-0.5 * static_cast<double>(age));
  ExpectWeights(table, 2, weights);
}

TEST(TableTest, AnUpdateToAnOverwrittenRowChangesNothing) {
  Table table({BytesFor(2, 2), {Kind::kPrioritized, 1}});
  for (const int64_t row : {0, 2, 4}) Add(table, {1, 0, row}, 2);
  Must(table.UpdatePriorities(
      PrioritiesOf({{{1, 0, 0}, 1000}, {{1, 1, 2}, 1000}, {{1, 0, 6}, 1000}})));
  Must(table.UpdateStates(StatesOf({1, 0, 0}, {7, 7})));
  Must(table.UpdateStates(StatesOf({1, 0, 1}, {7, 8})));
  Add(table, {1, 0, 4}, 2);
  ExpectWeights(table, 1, {{{1, 0, 2}, 1}, {{1, 0, 3}, 1}, {{1, 0, 4}, 1}, {{1, 0, 5}, 1}});
  for (const SampledSequence& one : Must(SampleFrom(table, SampleOf(100, 1))).sequences)
    EXPECT_EQ(one.state, one.key.row == 2 ? 8 : -one.key.code());
}

TEST(TableTest, ATableTooSmallForASequenceSaysSo) {
  Table table({BytesFor(2, 2)});
  for (const int64_t row : {0, 2, 4}) Add(table, {1, 0, row}, 2);
  EXPECT_THAT(SampleFrom(table, SampleOf(1, 5)),
              FailsWith(absl::StatusCode::kFailedPrecondition, "replay.capacity"));
  EXPECT_THAT(table.Append(AppendOf({MakeChunk({2}, 100)})), IsRefused("replay.capacity"));
}

TEST(QueueTest, GivesEachWindowOnceOldestFirstOverlappingByOneRow) {
  Table table({kPlenty, {Kind::kQueue}});
  Add(table, {1, 0, 0}, 5);
  Add(table, {2, 0, 0}, 4);
  Add(table, {1, 0, 5}, 3);
  EXPECT_THAT(Must(SampleFrom(table, SampleOf(2, 4))).keys(),
              ElementsAre(Key{1, 0, 0}, Key{1, 0, 3}));
  EXPECT_THAT(Must(SampleFrom(table, SampleOf(9, 4))).keys(), ElementsAre(Key{2, 0, 0}));
  EXPECT_THAT(SampleFrom(table, SampleOf(1, 5)), IsRefused("length of 4"));
  Add(table, {1, 0, 8}, 2);
  EXPECT_THAT(Must(SampleFrom(table, SampleOf(9, 4))).keys(), ElementsAre(Key{1, 0, 6}));
}

TEST(QueueTest, PartOfABatchLapsesSoThatTheRestCanArrive) {
  for (const absl::Duration life : {absl::Hours(1), absl::ZeroDuration()}) {
    Table table({.capacity = BytesFor(2, 3), .selector = {Kind::kQueue}, .reservation_life = life});
    for (const uint64_t stream : {1, 2}) Add(table, {stream}, 3);
    v1::SampleRequest batch = SampleOf(3, 3);
    batch.set_all_or_none(true);
    EXPECT_TRUE(Must(SampleFrom(table, batch)).keys().empty());
    EXPECT_EQ(table.Append(AppendOf({MakeChunk({3}, 3)})).ok(), life == absl::ZeroDuration());
    batch.set_count(2);
    EXPECT_EQ(Must(SampleFrom(table, batch)).keys().size(), 2);
  }
}

TEST(QueueTest, WhenFullItRefusesWritersUntilTheOldestIsReadOrItsReservationLapses) {
  for (const absl::Duration life : {absl::Hours(1), absl::ZeroDuration()}) {
    Table table({.capacity = BytesFor(2, 3), .selector = {Kind::kQueue}, .reservation_life = life});
    for (const uint64_t stream : {1, 2}) Add(table, {stream}, 3);
    const auto full = FailsWith(absl::StatusCode::kResourceExhausted, "queue is full");
    const v1::AppendRequest third = AppendOf({MakeChunk({3}, 3)});
    EXPECT_THAT(table.Append(third), full);

    v1::ReserveRequest reserve;
    *reserve.mutable_window() = MakeWindow(0, 3);
    reserve.set_count(1);
    const v1::ReserveResponse reserved = Must(table.Reserve(reserve));
    EXPECT_EQ(reserved.waiting(), 1);
    v1::SampleRequest read = SampleOf(0, 3);
    *read.mutable_keys() = reserved.keys();
    if (life > absl::ZeroDuration()) {
      EXPECT_THAT(table.Append(third), full);
      EXPECT_THAT(Must(SampleFrom(table, read)).keys(), ElementsAre(Key{1}));
      EXPECT_THAT(SampleFrom(table, read), FailsWith(absl::StatusCode::kOutOfRange, "stream 1"));
    }
    Must(table.Append(third));
    EXPECT_THAT(Must(SampleFrom(table, SampleOf(9, 3))).keys(), ElementsAre(Key{2}, Key{3}));
  }
}

class RefusalTest : public ::testing::Test {
 protected:
  void SetUp() override { Add(table_, {1, 0, 0}, 4, style_); }
  void TearDown() override {
    ExpectWeights(table_, 1, {{{1, 0, 0}, 1}, {{1, 0, 2}, 1}});
    EXPECT_EQ(table_.Describe().appended_rows(), 4);
  }

  // With a sound chunk before it, which must not be stored either.
  absl::Status AppendSpoiled(const std::function<void(v1::Chunk&)>& spoil) {
    v1::Chunk chunk = MakeChunk({1, 0, 4}, 4, style_);
    spoil(chunk);
    EXPECT_THAT(table_.Append(AppendOf({MakeChunk({2}, 4, style_), chunk})), IsRefused(""));
    return table_.Append(AppendOf({chunk})).status();
  }

  const ChunkStyle style_{.state_interval = 2, .compressed = true};
  Table table_{{kPlenty, {Kind::kPrioritized, 1}}};
};

TEST_F(RefusalTest, ChunksOfTheWrongShapeOrTypeAreNamed) {
  const auto code = [](v1::Chunk& chunk) -> v1::Column& {
    return chunk.mutable_columns()->at("code");
  };
  const auto image = [](v1::Chunk& chunk) -> v1::Column& {
    return chunk.mutable_columns()->at("image");
  };
  const std::vector<std::pair<std::string, std::function<void(v1::Chunk&)>>> cases = {
      {"code must be I64[], not F64[]",
       [&](auto& c) { code(c).set_data_type(v1::DATA_TYPE_FLOAT64); }},
      {"code must be I64[], not I64[1]", [&](auto& c) { code(c).add_shape(1); }},
      {"code: its data type", [&](auto& c) { code(c).clear_data_type(); }},
      {"code: I64[4,2] needs 64 bytes", [&](auto& c) { code(c).add_shape(2); }},
      {"code: I64[4,-1] is not a possible", [&](auto& c) { code(c).add_shape(-1); }},
      {"code has no rows", [&](auto& c) { code(c).clear_shape(); }},
      {"code has 1", [&](auto& c) { code(c) = replay::PlainColumn(Numbers({1})); }},
      {"code is missing", [&](auto& c) { c.mutable_columns()->erase("code"); }},
      {"no extra", [&](auto& c) { (*c.mutable_columns())["extra"] = v1::Column(code(c)); }},
      {"must have columns", [&](auto& c) { c.clear_columns(); }},
      {"state is missing", [&](auto& c) { c.clear_states(); }},
      {"state must be I64[2]",
       [&](auto& c) { MoveToProto({{"state", Numbers({1})}}, *c.mutable_states()); }},
      {"state_interval must be 2", [&](auto& c) { c = MakeChunk({1, 0, 4}, 4); }},
      {"row cannot be -2", [&](auto& c) { c.mutable_first()->set_row(-2); }},
      {"new incarnation", [&](auto& c) { c.mutable_first()->set_row(2); }},
      {"image: its parts exceed", [&](auto& c) { image(c).mutable_parts(0)->set_size(1 << 20); }},
      {"image: it is no Zstandard frame",
       [&](auto& c) { image(c).set_data(std::string(image(c).data().size(), 'x')); }},
      {"image: its Zstandard frame is damaged",
       [&](auto& c) {
         image(c).set_data(image(c).data().Subcord(0, image(c).data().size() - 2));
         image(c).mutable_parts(0)->set_size(static_cast<int64_t>(image(c).data().size()));
       }},
  };
  for (const auto& [words, spoil] : cases) EXPECT_THAT(AppendSpoiled(spoil), IsRefused(words));
  EXPECT_THAT(table_.Append(AppendOf({MakeChunk({2}, 4, style_), MakeChunk({2, 0, 2}, 4, style_)})),
              IsRefused("overlap"));
}

TEST_F(RefusalTest, PrioritiesMustBeFiniteAndNotNegative) {
  for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity(), -1.0F}) {
    EXPECT_THAT(table_.UpdatePriorities(PrioritiesOf({{{1, 0, 0}, 5}, {{1, 0, 2}, bad}})),
                IsRefused("priorities[1]"));
    EXPECT_THAT(
        AppendSpoiled([&](v1::Chunk& chunk) { chunk.mutable_priorities()->Resize(2, bad); }),
        IsRefused("priorities[0]"));
  }
  EXPECT_THAT(AppendSpoiled([](v1::Chunk& chunk) { chunk.add_priorities(1); }),
              IsRefused("2 priorities"));
  EXPECT_THAT(table_.UpdatePriorities(PrioritiesOf({{{1, 0, 1}, 5}})),
              IsRefused("row 1 is no start"));
  EXPECT_THAT(Table({kPlenty}).UpdatePriorities({}), IsRefused("uniform"));
}

TEST_F(RefusalTest, OtherRequestsAreCheckedToo) {
  EXPECT_THAT(SampleFrom(table_, SampleOf(-1, 1)), IsRefused("count"));
  EXPECT_THAT(SampleFrom(table_, SampleOf(1, 0)), IsRefused("length"));
  EXPECT_THAT(SampleFrom(table_, SampleOf(1, 1, -1)), IsRefused("lead"));
  EXPECT_THAT(SampleFrom(table_, SampleOf(1, 2'000'000'000, 2'000'000'000)), IsRefused("exceeds"));
  EXPECT_THAT(table_.Reserve({}), IsRefused("queue"));
  v1::UpdateStatesRequest states = StatesOf({1, 0, 0}, {5});
  states.mutable_states()->at("state").set_data_type(v1::DATA_TYPE_FLOAT64);
  EXPECT_THAT(table_.UpdateStates(states), IsRefused("state must be I64[]"));
}

TEST(TableTest, WritersAndReadersAtOnceSeeOnlyWholeSequences) {
  const TemporaryDirectory directory;
  Table table({BytesFor(40, 4), {Kind::kPrioritized, 1}});
  Must(table.KeepIn({directory.path()}));
  Add(table, {9}, 8);
  {
    std::vector<std::jthread> threads(4);
    for (uint64_t stream = 0; std::jthread& thread : threads) {
      thread = std::jthread([&table, stream = stream++] {
        for (int64_t row = 0; row < 2000; row += 4) {
          Add(table, {stream, 0, row}, 4, {.compressed = row % 8 == 0});
          for (const SampledSequence& one : Must(SampleFrom(table, SampleOf(2, 5, 1))).sequences) {
            Must(table.UpdatePriorities(PrioritiesOf({{one.key, 2}})));
            Must(table.UpdateStates(StatesOf(one.key, {1, 2, 3})));
          }
        }
      });
    }
  }
  EXPECT_EQ(table.Describe().appended_rows(), 8008);
}

}  // namespace
}  // namespace dreamweir::test
