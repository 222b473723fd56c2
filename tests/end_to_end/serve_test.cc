#include <csignal>

#include "common/rpc/peer.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"
#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

class ServeTest : public ServerTest {
 protected:
  ServeTest() { Serve("local"); }
};

TEST_F(ServeTest, ExperimentsAreSubmittedWatchedStoppedAndResumed) {
  EXPECT_EQ(Call({"submit", TinyConfig()}).out, "tiny-1\n");
  EXPECT_EQ(Call({"submit", TinyConfig(), "stop.updates=10", "--json"}).json().at("id"), "tiny-2");
  EXPECT_THAT(Call({"logs", "tiny-2", "--worker", "learner", "--follow"}).out,
              AllOf(HasSubstr("saved a checkpoint"), Not(HasSubstr("actor-0"))));
  EXPECT_THAT(Call({"logs", "tiny-2"}).out, HasSubstr("tiny-2: succeeded"));
  EXPECT_EQ(Call({"watch", "tiny-2", "--json"}).json().at("state"), "succeeded");

  AwaitUpdates("tiny-1");
  EXPECT_THAT(Call({"resume", "tiny-1"}).err, HasSubstr("has not ended"));
  const Json stopped = Call({"stop", "tiny-1", "--json"}).json();
  EXPECT_EQ(stopped.at("state"), "stopped");
  const int64_t goal = stopped.at("updates").get<int64_t>() + 5;
  EXPECT_EQ(Call({"resume", "tiny-1", "seed=1"}).code, 2);
  EXPECT_EQ(Call({"resume", "tiny-1", absl::StrCat("stop.updates=", goal)}).code, 0);
  EXPECT_EQ(Call({"watch", "tiny-1", "--json"}).json().at("updates"), goal);
  EXPECT_THAT(Call({"list"}).out,
              AllOf(HasSubstr("tiny-1  succeeded"), HasSubstr("tiny-2  succeeded")));

  const Result unknown = Call({"status", "tiny1"});
  EXPECT_EQ(unknown.code, 2);
  EXPECT_THAT(unknown.err, HasSubstr("did you mean tiny-1?"));
}

TEST_F(ServeTest, ACoordinatorStopsItsExperimentsAndTheNextOneKnowsThem) {
  Call({"submit", TinyConfig()});
  AwaitUpdates("tiny-1");
  EXPECT_THAT(Dreamweir({"serve", "--listen", "127.0.0.1:0", "--state-dir", state_.path()}).err,
              HasSubstr("in use"));
  server_->Signal(SIGTERM);
  EXPECT_EQ(server_->Wait().code, 0);

  Serve("local");
  const Json list = Call({"list", "--json"}).json();
  ASSERT_EQ(list.size(), 1);
  EXPECT_EQ(list[0].at("state"), "stopped");
  EXPECT_GT(list[0].at("updates"), 0);
}

TEST_F(ServeTest, TheCoordinatorValidatesWhatComesByRpc) {
  v1::SubmitRequest request;
  *request.mutable_spec() = TinySpec();
  request.mutable_spec()->set_name("../elsewhere");
  const rpc::Peer<v1::ExperimentService> peer("it", address_, absl::Minutes(1));
  EXPECT_THAT(peer.CallOnce(&v1::ExperimentService::Stub::Submit, request),
              IsRefused("name must be"));
  EXPECT_EQ(Call({"list", "--json"}).out, "[]\n");
}

}  // namespace
}  // namespace dreamweir::test
