#include "services/learner/weights/publisher.h"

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
