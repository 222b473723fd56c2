#include "services/learner/batches/queue_batch_splitter.h"

#include <set>

#include "tests/support/shards.h"

namespace dreamweir::test {
namespace {

class QueueBatchSplitterTest : public ::testing::Test {
 protected:
  static v1::ReserveRequest Share() {
    v1::ReserveRequest share;
    *share.mutable_window() = MakeWindow(0, 7);
    share.set_count(2);
    return share;
  }

  // Each on a stream of its own, and most on the first shard.
  void AddSequences(int count) {
    for (int i = 0; i < count; ++i, ++streams_)
      Must(shards_.table(streams_ % 3 == 0).Append(AppendOf({MakeChunk({streams_}, 7)})));
  }

  // Reads what the rank is dealt, and returns how many those were.
  int Play(int rank) {
    const v1::DealResponse hand = Must(splitter_.Take(rank));
    if (hand.shards().empty()) return 0;
    replay::ReplaySampler::Sequences batch;
    EXPECT_TRUE(
        Must(shards_.Sampler(7).Read({hand.shards(0).keys(), hand.shards(1).keys()}, batch, {})));
    const Array& codes = batch.columns.at("code");
    for (int64_t i = 0; i < codes.rows(); ++i)
      EXPECT_TRUE(seen_.insert(codes.row<int64_t>(i)[0]).second);
    return static_cast<int>(codes.rows());
  }

  int64_t Lease() {
    v1::AcquireStepsRequest request;
    request.set_wanted_steps(1000);
    return limiter_.Acquire(request, absl::ZeroDuration());
  }

  LocalShards shards_{2, {1 << 24, {Kind::kQueue}}};
  // Its batches are 4 sequences of 6 steps.
  learner::RateLimiter limiter_{config::RealLoop(TinySpec({"replay.selector=queue"}))};
  learner::QueueBatchSplitter splitter_{shards_.Connect(), Share(), 2, limiter_, {}};
  uint64_t streams_ = 0;
  std::set<int64_t> seen_;
};

TEST_F(QueueBatchSplitterTest, AFastRankCannotTakeASlowOnesShare) {
  AddSequences(3);
  EXPECT_EQ(Play(0), 0);
  AddSequences(2);
  EXPECT_EQ(Play(0), 2);
  EXPECT_EQ(Play(0), 0);
  EXPECT_EQ(Play(1), 2);
  AddSequences(3);
  EXPECT_EQ(Play(1), 2);
  EXPECT_EQ(Play(0), 2);
  EXPECT_EQ(seen_.size(), 8);
  EXPECT_THAT(splitter_.Take(2), IsRefused("rank 2"));
}

TEST_F(QueueBatchSplitterTest, AWaitingRankGetsSequencesThatCameWithoutCountedSteps) {
  EXPECT_TRUE(Must(splitter_.Await(0, {})).shards().empty());
  AddSequences(4);
  EXPECT_FALSE(Must(splitter_.Await(0, {})).shards().empty());
  EXPECT_THAT(splitter_.Await(2, {}), IsRefused("rank 2"));
}

TEST_F(QueueBatchSplitterTest, OneRankTakesOnlyWholeBatchesFromOneShard) {
  EXPECT_FALSE(splitter_.has_one_reader_and_shard());
  LocalShards shard(1, {1 << 24, {Kind::kQueue}});
  learner::QueueBatchSplitter alone(shard.Connect(), Share(), 1, limiter_, {});
  ASSERT_TRUE(alone.has_one_reader_and_shard());
  replay::ReplaySampler sampler = shard.Sampler(7);
  replay::ReplaySampler::Sequences batch;
  const auto add = [&](int count) {
    for (int i = 0; i < count; ++i)
      Must(shard.table(0).Append(AppendOf({MakeChunk({streams_++}, 7)})));
  };
  add(1);
  EXPECT_FALSE(Must(alone.Dequeue(sampler, batch, {})));
  add(10);
  for (uint64_t stream = 0; stream < 10; stream += 2) {
    ASSERT_TRUE(Must(alone.Dequeue(sampler, batch, {})));
    ASSERT_EQ(batch.columns.at("code").rows(), 2);
    EXPECT_EQ(batch.keys[0][0].stream(), stream);
    EXPECT_EQ(Lease() > 0, stream > 0);  // At first, 9 are left in a queue that has room for 8.
  }
  EXPECT_FALSE(Must(alone.Dequeue(sampler, batch, {})));
  EXPECT_THAT(shards_.Sampler(7).Dequeue(2, batch, {}), IsRefused("several shards"));
}

TEST_F(QueueBatchSplitterTest, ActorsAreLeasedStepsOnlyWhileTheQueueHasRoom) {
  AddSequences(12);
  Play(0);
  EXPECT_EQ(Lease(), 0);
  EXPECT_TRUE(limiter_.AwaitTurn(absl::ZeroDuration()));
  Play(1);
  Play(0);
  EXPECT_GT(Lease(), 0);
}

}  // namespace
}  // namespace dreamweir::test
