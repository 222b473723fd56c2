// Random operations on a table, beside a model of it that is too plain to be wrong.
#include <deque>
#include <random>
#include <set>

#include "tests/support/replay.h"

namespace dreamweir::test {
namespace {

class Model {
 public:
  struct Row {
    int64_t position;
    int64_t state;
    double priority;
    bool consumed = false;
  };

  explicit Model(const replay::Table::Options& options) : options_(options) {}

  // The rows that would be left after making room.
  std::map<Key, Row> RowsAfterEviction(const v1::Chunk& chunk) const {
    Model copy = *this;
    copy.Evict(replay::Chunk::BytesFor(chunk));
    return copy.rows;
  }

  void Append(const v1::Chunk& chunk) {
    Evict(replay::Chunk::BytesFor(chunk));
    chunks_.push_back(chunk);
    const Key first = Key::Of(chunk.first());
    for (int i = 0, starts = 0; i < replay::RowsOf(chunk); ++i) {
      const bool given =
          !chunk.priorities().empty() && (first.row + i) % chunk.state_interval() == 0;
      rows[first + i] = {++appended_, -(first + i).code(),
                         given ? chunk.priorities(starts++) : highest};
    }
    for (const double priority : chunk.priorities()) highest = std::max(highest, priority);
  }

  static bool Holds(const std::map<Key, Row>& rows, Key start, const replay::Window& window) {
    for (int64_t t = -window.lead; t < window.length; ++t) {
      if (!rows.contains(start + t)) return false;
    }
    return start.row % window.stride == 0;
  }

  std::map<Key, double> Weights(const replay::Window& window) const {
    const auto& [kind, exponent, half_life] = options_.selector;
    std::map<Key, double> weights;
    for (const auto& [key, row] : rows) {
      if (!Holds(rows, key, window) || row.consumed) continue;
      if (kind == Kind::kPrioritized && row.priority == 0) continue;
      weights[key] = kind == Kind::kPrioritized ? std::pow(row.priority, exponent)
                     : kind == Kind::kRecency
                         ? std::exp2(static_cast<double>(row.position - appended_) / half_life)
                         : 1;
    }
    return weights;
  }

  std::map<Key, Row> rows;
  double highest = 1;

 private:
  void Evict(int64_t bytes) {
    for (const v1::Chunk& chunk : chunks_) bytes += replay::Chunk::BytesFor(chunk);
    for (; bytes > options_.capacity; chunks_.pop_front()) {
      bytes -= replay::Chunk::BytesFor(chunks_[0]);
      for (int i = 0; i < replay::RowsOf(chunks_[0]); ++i)
        rows.erase(Key::Of(chunks_[0].first()) + i);
    }
  }

  replay::Table::Options options_;
  std::deque<v1::Chunk> chunks_;
  int64_t appended_ = 0;
};

class ModelTest : public ::testing::TestWithParam<std::tuple<Kind, int>> {
 protected:
  int Pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  bool is(Kind kind) const { return options_.selector.kind == kind; }
  replay::Window PickWindow() {
    if (is(Kind::kQueue)) return {queue_lead_, 2 * interval_ + 1, 2 * interval_};
    return {Pick(0, 1) * 3, 1 + 4 * Pick(0, 2),
            interval_};  // More of them than the table has trees.
  }
  // Of a start that is held, gone, or yet to come.
  Key PickKey() {
    Key key = cursors_[Pick(0, 2)];
    key.row = std::max<int64_t>(0, key.row + Pick(-60, 5)) / interval_ * interval_;
    return key;
  }

  void Append() {
    Key& cursor = cursors_[Pick(0, 2)];
    if (Pick(0, 30) == 0) cursor = {cursor.stream, cursor.incarnation + 1, 0};
    if (Pick(0, 30) == 0) cursor.row += Pick(1, 5);  // A lost chunk.
    const int rows = Pick(1, 7);
    ChunkStyle style{.state_interval = interval_, .compressed = Pick(0, 1) == 0};
    if (Pick(0, 1) == 0)
      style.priorities.resize(replay::CountStarts(cursor.row, cursor.row + rows, interval_));
    for (float& priority : style.priorities) priority = static_cast<float>(Pick(0, 8));
    const v1::Chunk chunk = MakeChunk(cursor, rows, style);
    if (is(Kind::kQueue)) MakeRoomInQueue(chunk);
    ASSERT_EQ(Must(table_.Append(AppendOf({chunk}))).resent(), 0);
    model_.Append(chunk);
    sent_.push_back(chunk);
    cursor.row += rows;
  }

  // A queue must not evict what is waiting.
  void MakeRoomInQueue(const v1::Chunk& chunk) {
    const auto left = model_.RowsAfterEviction(chunk);
    const auto would_be_lost = [&](const auto& one) {
      return !Model::Holds(left, one.first, PickWindow());
    };
    if (!std::ranges::any_of(model_.Weights(PickWindow()), would_be_lost)) return Sample(0);
    Sample(0);
    EXPECT_THAT(table_.Append(AppendOf({chunk})),
                FailsWith(absl::StatusCode::kResourceExhausted, "full"));
    model_.rows = HeldAmong(model_.rows);
    Sample(1000);
  }

  // A refused append may have evicted what nobody waits for.
  std::map<Key, Model::Row> HeldAmong(std::map<Key, Model::Row> rows) {
    const int64_t held = table_.Describe().rows();
    int64_t newest = 0;
    for (const auto& [key, row] : rows) newest = std::max(newest, row.position);
    std::erase_if(rows, [&](const auto& one) { return one.second.position <= newest - held; });
    return rows;
  }

  void Resend() {
    const v1::Chunk& chunk = sent_[sent_.size() - 1 - Pick(0, std::min<int>(40, sent_.size() - 1))];
    EXPECT_EQ(Must(table_.Append(AppendOf({chunk, chunk}))).resent(), 2);
  }

  void Update() {
    const Key key = PickKey();
    if (is(Kind::kPrioritized)) {
      const auto priority = static_cast<float>(Pick(0, 12));
      Must(table_.UpdatePriorities(PrioritiesOf({{key, priority}})));
      if (model_.rows.contains(key))
        model_.highest = std::max(model_.highest, model_.rows[key].priority = priority);
    }
    const std::vector<int64_t> states = {Pick(0, 999), Pick(0, 999), Pick(0, 999)};
    Must(table_.UpdateStates(StatesOf(key, states)));
    for (int i = 0; i < 3; ++i) {
      if (model_.rows.contains(key + i * interval_))
        model_.rows[key + i * interval_].state = states[i];
    }
  }

  void Sample(int count) {
    const replay::Window window = PickWindow();
    v1::SampleRequest request =
        SampleOf(count, static_cast<int>(window.length), static_cast<int>(window.lead));
    request.set_keep_compressed(Pick(0, 1) == 0);
    std::map<Key, double> weights = model_.Weights(window);
    const absl::StatusOr<Samples> draws = SampleFrom(table_, request);
    if (weights.empty() && absl::IsFailedPrecondition(draws.status())) return;
    Must(draws.status());
    ASSERT_EQ(draws->sequences.size(), is(Kind::kQueue) || weights.empty()
                                           ? std::min<size_t>(count, weights.size())
                                           : count);
    for (const SampledSequence& one : draws->sequences) {
      ASSERT_TRUE(weights.contains(one.key)) << one.key.code();
      ASSERT_EQ(one.state, model_.rows.at(one.key).state);
      if (is(Kind::kQueue)) {
        model_.rows.at(one.key).consumed = true;
        weights.erase(one.key);
      } else {
        ASSERT_NEAR(one.probability * draws->mass / weights.at(one.key), 1, 1e-9);
      }
      ++checked_;
    }
    double mass = 0;
    for (const auto& [key, weight] : weights) mass += weight;
    ASSERT_NEAR(draws->mass, mass, 1e-9 * mass);
  }

  std::mt19937 random_{static_cast<uint32_t>(get<1>(GetParam()))};
  const int64_t interval_ = 1 + get<1>(GetParam()) % 3;
  const int64_t queue_lead_ = get<1>(GetParam()) % 2 * 3;
  const replay::Table::Options options_{.capacity = Pick(15'000, 60'000),
                                        .selector = {get<0>(GetParam()), 0.7, 9}};
  replay::Table table_{options_};
  Model model_{options_};
  std::array<Key, 3> cursors_ = {Key{1}, Key{2}, Key{3}};
  std::vector<v1::Chunk> sent_;
  int checked_ = 0;
};

TEST_P(ModelTest, YieldsOnlyWhatWasWrittenWithItsTrueWeight) {
  Append();
  for (int step = 0; step < 3000 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    const int what = Pick(0, 19);
    what < 10   ? Append()
    : what < 12 ? Resend()
    : what < 16 ? Update()
                : Sample(Pick(0, is(Kind::kQueue) ? 2 : 6));
    ASSERT_EQ(table_.Describe().rows(), std::ssize(model_.rows));
    ASSERT_LE(table_.Describe().used_bytes(), options_.capacity);
  }
  EXPECT_GT(checked_, 300);
  EXPECT_GT(table_.Describe().appended_rows(), 10 * table_.Describe().rows());
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest,
                         ::testing::Combine(::testing::Values(Kind::kUniform, Kind::kPrioritized,
                                                              Kind::kRecency, Kind::kQueue),
                                            ::testing::Range(0, 6)),
                         [](const auto& info) {
                           return absl::StrCat(replay::Selector::NameOf(get<0>(info.param)),
                                               get<1>(info.param));
                         });

}  // namespace
}  // namespace dreamweir::test
