#include "services/learner/weights/publisher.h"

#include <unistd.h>

#include <atomic>
#include <deque>

#include "common/worker/weight_subscriber.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

class PublisherTest : public ::testing::Test {
 protected:
  rpc::Peer<v1::WeightsService> Learner() const {
    return {"learner-0", server_.address(), absl::Minutes(1)};
  }
  WeightSubscriber Subscribe(v1::Topic topic) { return {Learner(), topic}; }

  learner::Publisher publisher_;
  rpc::Server server_ = Must(rpc::Server::Start("127.0.0.1:0", {&publisher_}));
};

TEST_F(PublisherTest, ASubscriberGetsItsTopicsNewestWeightsWhole) {
  const Arrays large = {{"a", Numbers(std::vector<int64_t>(1'000'000, 3))}};
  publisher_.Publish(v1::TOPIC_POLICY, {.updates = 1});
  publisher_.Publish(v1::TOPIC_POLICY, {large, 2});
  publisher_.Publish(v1::TOPIC_EVALUATION, {.updates = 3});
  WeightSubscriber subscriber = Subscribe(v1::TOPIC_POLICY);
  const Weights first = Must(subscriber.Next({}));
  EXPECT_EQ(first.updates, 2);
  EXPECT_EQ(Checksum(first.arrays), Checksum(large));
  EXPECT_FALSE(Must(subscriber.Take()).has_value());

  publisher_.Publish(v1::TOPIC_POLICY, {.updates = 4});
  EXPECT_EQ(Must(subscriber.Next({})).updates, 4);
}

TEST_F(PublisherTest, RoundedWeightsArriveAsFloats) {
  const Array rounded =
      Must(Array::FromBytes({DType::kUint8, {1, 4}}, std::string("\xc0\x3f\x00\xc0", 4)));
  publisher_.Publish(v1::TOPIC_POLICY, {{{"bfloat16:w", rounded}, {"z", Numbers({7})}}});
  const Arrays got = Must(Subscribe(v1::TOPIC_POLICY).Next({})).arrays;
  ASSERT_EQ(got.size(), 2);
  EXPECT_EQ(got.at("w").type().shape, Shape({1, 2}));
  EXPECT_EQ(ValuesOf<float>(got.at("w")), std::vector<float>({1.5, -2}));

  const Array infinite = Must(Array::FromBytes({DType::kUint8, {4}}, "\xc0\x3f\x80\xff"));
  EXPECT_TRUE(CheckFinite({{{"bfloat16:w", rounded}}}).ok());
  EXPECT_THAT(CheckFinite({{{"bfloat16:w", infinite}}}),
              FailsWith(absl::StatusCode::kOutOfRange, "diverged: w is"));
}

TEST_F(PublisherTest, WeightsThatCannotBeFetchedAreNotSent) {
  WeightSubscriber subscriber = Subscribe(v1::TOPIC_POLICY);
  publisher_.PublishLater(v1::TOPIC_POLICY, [] { return absl::OutOfRangeError("diverged"); });
  publisher_.AwaitFetches({});
  EXPECT_THAT(publisher_.status(), FailsWith(absl::StatusCode::kOutOfRange, "diverged"));
  publisher_.PublishLater(v1::TOPIC_POLICY, [] { return Weights{.updates = 2}; });
  EXPECT_EQ(Must(subscriber.Next({})).updates, 2);
}

// Counts the downloads that are begun.
class CountingPublisher final : public v1::WeightsService::Service {
 public:
  grpc::Status Subscribe(grpc::ServerContext* context, const v1::SubscribeRequest* /*request*/,
                         grpc::ServerWriter<v1::SubscribeResponse>* writer) override {
    v1::SubscribeResponse piece;
    piece.set_data(EncodeWeights({.updates = ++calls}));
    piece.set_last(true);
    writer->Write(piece);
    while (!context->IsCancelled()) absl::SleepFor(absl::Milliseconds(5));
    return grpc::Status::OK;
  }

  std::atomic<int> calls = 0;
};

TEST(SharedDownloadTest, AGroupDownloadsOnceAndOutlivesItsLeader) {
  CountingPublisher publisher;
  const rpc::Server server = Must(rpc::Server::Start("127.0.0.1:0", {&publisher}));
  const rpc::Peer<v1::WeightsService> learner("learner-0", server.address(), absl::Minutes(1));
  std::deque<WeightSubscriber> group;
  for (int i = 0; i < 4; ++i)
    ASSERT_EQ(Must(group.emplace_back(learner, v1::TOPIC_POLICY, "one").Next({})).updates, 1);
  group.pop_front();
  for (WeightSubscriber& subscriber : group) EXPECT_EQ(Must(subscriber.Next({})).updates, 2);
  EXPECT_EQ(Must(WeightSubscriber(learner, v1::TOPIC_POLICY, "two").Next({})).updates, 3);
  EXPECT_EQ(publisher.calls, 3);
}

TEST(SharedDownloadTest, AFollowerGetsEachNewestFileAndLeavesASilentLeader) {
  const std::string group = absl::StrCat("a test in process ", getpid());
  const std::unique_ptr<WeightRelay> relay = Must(WeightRelay::Lead(group));
  ASSERT_NE(relay, nullptr);
  EXPECT_EQ(Must(WeightRelay::Lead(group)), nullptr);
  Must(relay->Offer("old"));
  Must(relay->Offer("first"));
  std::vector<std::string> got;
  const auto take = [&](std::string_view file) {
    got.emplace_back(file);
    return got.size() == 1 ? relay->Offer("second") : absl::OkStatus();
  };
  // A live leader answers only after a second if it has nothing new.
  EXPECT_THAT(WeightRelay::Follow(group, absl::Milliseconds(600), {}, take),
              FailsWith(absl::StatusCode::kDeadlineExceeded, "silent"));
  EXPECT_EQ(got, std::vector<std::string>({"first", "second"}));
}

TEST_F(PublisherTest, AllEndOnTheLastSetWhileOthersComeAndGo) {
  const Arrays large = {{"a", Numbers(std::vector<int64_t>(200'000, 3))}};
  std::deque<WeightSubscriber> subscribers;
  constexpr int64_t kSets = 40;
  for (int64_t set = 1; set <= kSets; ++set) {
    subscribers.emplace_back(Learner(), v1::TOPIC_POLICY);
    if (set % 2 == 0) subscribers.pop_front();
    publisher_.Publish(v1::TOPIC_POLICY, {large, set});
  }
  for (WeightSubscriber& subscriber : subscribers) {
    for (int64_t seen = 0; seen < kSets;) {
      const int64_t next = Must(subscriber.Next({})).updates;
      ASSERT_GT(next, std::exchange(seen, next));
    }
  }
}

TEST_F(PublisherTest, ARefusalReachesTheSubscriber) {
  EXPECT_THAT(Subscribe(v1::TOPIC_UNSPECIFIED).Next({}), IsRefused("topic"));
}

}  // namespace
}  // namespace dreamweir::test
