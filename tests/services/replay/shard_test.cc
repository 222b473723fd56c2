// Two shards, with the writer and the sampler that talk to them.
#include "services/replay/shard.h"

#include "common/clients/replay_sampler.h"
#include "common/clients/replay_writer.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

struct Served {
  Served() { tables.try_emplace(clients::kRealTable, 1 << 24, 0); }

  replay::Tables tables;
  replay::Shard shard{tables};
  rpc::Server server = Must(rpc::Server::Start("127.0.0.1:0", {&shard}));
};

class ShardTest : public ::testing::Test {
 protected:
  clients::Shards Connect() {
    clients::Shards shards;
    for (const Served& served : served_)
      shards.emplace_back("a shard", served.server.address(), absl::Minutes(1));
    return shards;
  }

  // Three streams of 20 rows, numbered from 0, 100 and 200. The first shard gets two.
  void Fill() {
    clients::ReplayWriter writer(Connect(), clients::kRealTable, 0);
    for (int64_t t = 0; t < 20; ++t) {
      writer.Add({{"number", Numbers({t, 100 + t, 200 + t})}}, {{"state", Numbers({-1, -1, -1})}});
      if (t % 7 == 5) Must(writer.Flush({}));
    }
  }

  std::array<Served, 2> served_;
  clients::ReplaySampler sampler_{Connect(), clients::kRealTable, 0};
};

TEST_F(ShardTest, SamplingIsUniformOverShardsOfUnequalSize) {
  EXPECT_FALSE(Must(sampler_.Draw(1, 4, {})).has_value());
  Fill();
  const Array numbers = Must(sampler_.Draw(9000, 4, {})).value().columns.at("number");
  std::array<int, 3> counts{};
  for (int64_t i = 0; i < 9000; ++i) {
    const auto row = numbers.row<int64_t>(i);
    ASSERT_EQ(row[3], row[0] + 3);
    ++counts.at(row[0] / 100);
  }
  for (const int count : counts) EXPECT_NEAR(count, 3000, 250);
}

TEST_F(ShardTest, StatesGoBackToTheRowsThatTheyBelongTo) {
  Fill();
  const auto drawn = Must(sampler_.Draw(12, 20, {})).value();
  const Array& numbers = drawn.columns.at("number");
  Array fresh({DType::kInt64, {12, 19}});
  for (int64_t i = 0; i < 12; ++i)
    std::ranges::copy(numbers.row<int64_t>(i).subspan(1), fresh.row<int64_t>(i).begin());
  Must(sampler_.UpdateStates(drawn.keys, 1, {{"state", fresh}}, {}));

  const auto again = Must(sampler_.Draw(500, 1, {})).value();
  std::vector<int64_t> expected = ValuesOf<int64_t>(again.columns.at("number"));
  std::ranges::replace_if(expected, [](int64_t number) { return number % 100 == 0; }, -1);
  EXPECT_EQ(ValuesOf<int64_t>(again.states.at("state")), expected);
}

TEST_F(ShardTest, UnknownTablesAndMalformedArraysAreRefused) {
  EXPECT_THAT(clients::ReplaySampler(Connect(), "rael", 0).Draw(1, 1, {}),
              FailsWith(absl::StatusCode::kNotFound, "rael"));
  v1::AppendRequest request;
  request.set_table(clients::kRealTable);
  v1::Array& array = (*request.add_chunks()->mutable_columns())["short"];
  array.set_data_type(v1::DATA_TYPE_FLOAT32);
  array.add_shape(1000);
  EXPECT_THAT(Connect()[0].CallOnce(&v1::ReplayService::Stub::Append, request), IsRefused("short"));
}

}  // namespace
}  // namespace dreamweir::test
