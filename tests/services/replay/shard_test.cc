// Three shards, with the writer and the sampler that talk to them.
#include "services/replay/shard.h"

#include <random>

#include "common/data/space.h"
#include "common/replay/client/replay_writer.h"
#include "tests/support/shards.h"

namespace dreamweir::test {
namespace {

using Sequences = replay::ReplaySampler::Sequences;

// Draws from shards whose masses are about 100 to 1 to 0.
void ExpectGlobalWeights(Kind kind) {
  LocalShards shards(3, {1 << 24, {kind, 1, 400}});
  std::map<Key, double> weights;
  for (const auto& [shard, rows] : {std::pair{0, 501}, {2, 6}}) {
    ChunkStyle style;
    for (int row = 0; row < rows; ++row) {
      style.priorities.push_back(static_cast<float>(1 + row % 3));
      if (row + 1 == rows) continue;
      weights[Key{static_cast<uint64_t>(shard), 0, row}] =
          kind == Kind::kUniform       ? 1
          : kind == Kind::kPrioritized ? style.priorities.back()
                                       : std::exp2((row + 1 - rows) / 400.0);
    }
    Must(shards.table(shard).Append(
        AppendOf({MakeChunk({static_cast<uint64_t>(shard)}, rows, style)})));
  }
  double mass = 0;
  for (const auto& [key, weight] : weights) mass += weight;

  replay::ReplaySampler sampler = shards.Sampler(2);
  std::map<Key, int64_t> counts;
  std::map<Key, int64_t> by_shard;
  Sequences batch;
  for (int round = 0; round < 400; ++round) {
    ASSERT_TRUE(Must(sampler.Sample(250, batch, {})));
    for (int slot = 0; const auto& keys : batch.keys) {
      for (const v1::RowKey& message : keys) {
        const Key key = Key::Of(message);
        ++counts[key];
        ++by_shard[{key.stream}];
        ASSERT_EQ(batch.columns.at("code").row<int64_t>(slot)[1], (key + 1).code());
        ASSERT_NEAR(batch.probabilities[slot++] * mass / weights.at(key), 1, 1e-9);
      }
    }
  }
  EXPECT_TRUE(FollowsWeights(counts, weights));
  std::map<Key, double> shard_weights;
  for (const auto& [key, weight] : weights) shard_weights[{key.stream}] += weight;
  EXPECT_TRUE(FollowsWeights(by_shard, shard_weights));
}

TEST(ShardTest, UniformDrawsFollowTheGlobalDistribution) { ExpectGlobalWeights(Kind::kUniform); }
TEST(ShardTest, PrioritizedDrawsFollowTheGlobalDistribution) {
  ExpectGlobalWeights(Kind::kPrioritized);
}
TEST(ShardTest, RecencyDrawsFollowTheGlobalDistribution) { ExpectGlobalWeights(Kind::kRecency); }

TEST(ShardTest, AProbabilityIsTrueAlsoWhenTheMassesHaveMovedOn) {
  LocalShards shards(2, {1 << 24});
  for (const uint64_t shard : {0, 1})
    Must(shards.table(shard).Append(AppendOf({MakeChunk({shard}, 10)})));
  replay::ReplaySampler sampler = shards.Sampler(1);
  Sequences batch;
  Must(sampler.Sample(1, batch, {}));
  Must(shards.table(1).Append(AppendOf({MakeChunk({1, 0, 10}, 20)})));
  Must(sampler.Sample(100, batch, {}));
  EXPECT_DOUBLE_EQ(batch.probabilities.front(), 0.5 / 10);
  EXPECT_DOUBLE_EQ(batch.probabilities.back(), 0.5 / 30);
  Must(sampler.Sample(100, batch, {}));
  EXPECT_DOUBLE_EQ(batch.probabilities.front(), 1.0 / 40);
}

TEST(ShardTest, TheFirstDrawAfterAShardIsLostComesWholeFromTheOther) {
  LocalShards shards(2, {1 << 24});
  std::vector<std::shared_ptr<rpc::Route>> routes;
  replay::Shards supervised;
  for (const uint64_t shard : {0, 1}) {
    Must(shards.table(shard).Append(AppendOf({MakeChunk({shard}, 10)})));
    routes.push_back(std::make_shared<rpc::Route>(shards.address(shard)));
    supervised.emplace_back("a shard", routes.back(), absl::Minutes(1));
  }
  replay::ReplaySampler sampler(std::move(supervised), "", MakeWindow(0, 1), 0);
  Sequences batch;
  ASSERT_TRUE(Must(sampler.Sample(100, batch, {})));
  routes[1]->Move("");
  ASSERT_TRUE(Must(sampler.Sample(100, batch, {})));
  EXPECT_EQ(batch.keys[0].size(), 100);
  EXPECT_DOUBLE_EQ(batch.probabilities.back(), 1.0 / 10);
  routes[0]->Move("");
  EXPECT_FALSE(Must(sampler.Sample(100, batch, {})));
}

TEST(ShardTest, ImagesComeBackExactlyWhetherTheyCompressOrNot) {
  LocalShards shards(2, {1 << 26});
  const auto frame = [](int64_t number) {
    std::vector<uint8_t> bytes(32 * 32 * 3, static_cast<uint8_t>(number));
    if (number % 1000 >= 80) std::ranges::generate(bytes, std::mt19937(number));
    return bytes;
  };
  replay::ReplayWriter writer(shards.Connect(), "", 0);
  for (int64_t t = 0; t < 100; ++t) {
    Array images({DType::kUint8, {3, 32, 32, 3}});
    for (int env = 0; env < 3; ++env)
      std::ranges::copy(frame(1000 * env + t), images.row<uint8_t>(env).begin());
    writer.Add({{"image", images}, {"number", Numbers({t, 1000 + t, 2000 + t})}}, {});
    if (t % 40 == 19) Must(writer.Flush({}));
  }
  EXPECT_LT(Must(replay::DescribeTable(shards.Connect(), "", {})).used_bytes(), 300 * 3072 / 3);
  Sequences batch;
  ASSERT_TRUE(Must(shards.Sampler(30, 2).Sample(200, batch, {})));
  const auto images = batch.columns.at("image").values<uint8_t>();
  for (size_t row = 0; const int64_t number : batch.columns.at("number").values<int64_t>())
    ASSERT_TRUE(std::ranges::equal(images.subspan(3072 * row++, 3072), frame(number))) << number;
}

TEST(ShardTest, StatesAreKeptEverySoManyRowsAndWrittenBackWhereTheyBelong) {
  LocalShards shards(2, {1 << 24, {Kind::kPrioritized, 1}});
  replay::ReplayWriter writer(shards.Connect(), "", 0, /*state_interval=*/4);
  for (int64_t t = 0; t < 18; ++t) {
    writer.Add({{"number", Numbers({t, 100 + t, 200 + t})}},
               {{"state", Numbers({-t, -100 - t, -200 - t})}});
    if (t % 3 == 2) Must(writer.Flush({}));
  }
  replay::ReplaySampler sampler = shards.Sampler(18);
  Sequences batch;
  Must(sampler.Sample(60, batch, {}));
  Array fresh({DType::kInt64, {60, 2}});
  std::vector<float> priorities(60);
  for (int64_t i = 0; i < 60; ++i) {
    const int64_t first = batch.columns.at("number").row<int64_t>(i)[0];
    std::ranges::copy(std::array{first + 8, first + 12}, fresh.row<int64_t>(i).begin());
    priorities[i] = first == 100 ? 0 : 1;
  }
  Must(sampler.UpdateStates(batch.keys, 8, {{"state", fresh}}, {}));
  Must(sampler.UpdatePriorities(batch.keys, priorities, {}));

  Must(shards.Sampler(1).Sample(500, batch, {}));
  for (int i = 0; const int64_t number : batch.columns.at("number").values<int64_t>()) {
    ASSERT_EQ(number % 4, 0);
    ASSERT_NE(number, 100);
    ASSERT_EQ(batch.states.at("state").values<int64_t>()[i++],
              number % 100 == 8 || number % 100 == 12 ? number : -number);
  }
}

TEST(ShardTest, AWritersPrioritiesReachStartsThatWereSentAndThoseThatWereNot) {
  LocalShards shards(2, {1 << 24, {Kind::kPrioritized, 1}});
  replay::ReplayWriter writer(shards.Connect(), "", /*first_stream=*/5, /*state_interval=*/2);
  for (int64_t t = 0; t < 4; ++t) {
    writer.Add({{"number", Numbers({t, 10 + t})}}, {});
    if (t == 0) Must(writer.Flush({}));
  }
  writer.Prioritize(0, std::vector<float>{1, 2});
  writer.Prioritize(2, std::vector<float>{3, 4});
  Must(writer.Flush({}));
  Sequences batch;
  Must(shards.Sampler(2).Sample(50, batch, {}));
  const std::map<int64_t, double> chances = {{0, 0.1}, {10, 0.2}, {2, 0.3}, {12, 0.4}};
  for (int64_t i = 0; i < 50; ++i)
    EXPECT_NEAR(batch.probabilities[i], chances.at(batch.columns.at("number").row<int64_t>(i)[0]),
                1e-9);
}

TEST(ShardTest, PairsAreDrawnUniformlyFromTheRowsThatHaveAnAction) {
  LocalShards shards(2, {1 << 24});
  replay::ReplaySampler sampler = shards.Sampler(1);
  replay::ReplayWriter writer(shards.Connect(), "", 0);
  std::map<Key, double> weights;
  for (int64_t t = 0; t < 10; ++t) {
    if (t < 2) EXPECT_FALSE(Must(sampler.SamplePairs(5, {})).has_value());
    Array is_last({DType::kUint8, {2}});
    std::ranges::fill(is_last.values<uint8_t>(), t % 3 == 0);
    writer.Add({{"observation/x", Numbers({t, 100 + t})},
                {"action/a", Numbers({-t, -100 - t})},
                {column::kIsLast, is_last}},
               {});
    Must(writer.Flush({}));
    if (t % 3 != 0) weights[{0, 0, t}] = weights[{0, 0, 100 + t}] = 1;
  }
  const Arrays pairs = Must(sampler.SamplePairs(5000, {})).value();
  ASSERT_EQ(pairs.at("action/a").type().ToString(), "I64[5000]");
  std::map<Key, int64_t> counts;
  for (int i = 0; const int64_t observation : pairs.at("observation/x").values<int64_t>()) {
    ASSERT_EQ(pairs.at("action/a").values<int64_t>()[i++], -observation);
    ++counts[{0, 0, observation}];
  }
  EXPECT_TRUE(FollowsWeights(counts, weights));
}

TEST(ShardTest, UnknownTablesAndShardsThatDifferAreNamed) {
  LocalShards shards(2, {1 << 24});
  Sequences batch;
  EXPECT_THAT(
      replay::ReplaySampler(shards.Connect(), "rael", MakeWindow(0, 1), 0).Sample(1, batch, {}),
      FailsWith(absl::StatusCode::kNotFound, "did you mean real"));
  for (const int shard : {0, 1})
    Must(shards.table(shard).Append(AppendOf({MakeChunk({}, 5, {.image_bytes = 8 + shard})})));
  EXPECT_THAT(shards.Sampler(1).Sample(50, batch, {}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "image"));
}

}  // namespace
}  // namespace dreamweir::test
