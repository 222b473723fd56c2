#include "services/learner/publisher.h"

#include "common/clients/weight_subscriber.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

class PublisherTest : public ::testing::Test {
 protected:
  clients::WeightSubscriber Subscribe(v1::Topic topic) {
    return {{"learner-0", server_.address(), absl::Minutes(1)}, topic};
  }

  learner::Publisher publisher_;
  rpc::Server server_ = Must(rpc::Server::Start("127.0.0.1:0", {&publisher_}));
};

TEST_F(PublisherTest, ASubscriberGetsItsTopicsNewestWeightsWhole) {
  const Arrays large = {{"a", Numbers(std::vector<int64_t>(1'000'000, 3))}};
  publisher_.Publish(v1::TOPIC_POLICY, {.updates = 1});
  publisher_.Publish(v1::TOPIC_POLICY, {large, 2});
  publisher_.Publish(v1::TOPIC_EVALUATION, {.updates = 3});
  clients::WeightSubscriber subscriber = Subscribe(v1::TOPIC_POLICY);
  const Weights first = Must(subscriber.Next({}));
  EXPECT_EQ(first.updates, 2);
  EXPECT_EQ(Checksum(first.arrays), Checksum(large));
  EXPECT_FALSE(Must(subscriber.Take()).has_value());

  publisher_.Publish(v1::TOPIC_POLICY, {.updates = 4});
  EXPECT_EQ(Must(subscriber.Next({})).updates, 4);
}

TEST_F(PublisherTest, ARefusalReachesTheSubscriber) {
  EXPECT_THAT(Subscribe(v1::TOPIC_UNSPECIFIED).Next({}), IsRefused("topic"));
}

}  // namespace
}  // namespace dreamweir::test
