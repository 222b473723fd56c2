#include "common/rpc/peer.h"

#include <thread>

#include "dreamweir/v1/weights.grpc.pb.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

// Is unavailable for the first calls, and never answers one that wants no steps.
class Moody final : public v1::PacingService::Service {
  grpc::Status AcquireSteps(grpc::ServerContext* context, const v1::AcquireStepsRequest* request,
                            v1::AcquireStepsResponse* response) override {
    while (request->wanted_steps() == 0 && !context->IsCancelled())
      SleepFor(absl::Milliseconds(5), {});
    response->set_granted_steps(++calls_);
    return rpc::Handle([&] {
      if (request->wanted_steps() < 0) throw std::runtime_error("thrown");
      return calls_ < 3 ? absl::UnavailableError("not yet") : absl::OkStatus();
    });
  }
  std::atomic<int> calls_ = 0;
};

class PeerTest : public ::testing::Test {
 protected:
  auto Call(int64_t wanted, absl::Duration timeout, const std::stop_token& stop = {}) {
    v1::AcquireStepsRequest request;
    request.set_wanted_steps(wanted);
    return rpc::Peer<v1::PacingService>("learner-0", server_.address(), timeout)
        .Call(&v1::PacingService::Stub::AcquireSteps, request, stop);
  }

  Moody service_;
  rpc::Server server_ = Must(rpc::Server::Start("127.0.0.1:0", {&service_}));
};

TEST_F(PeerTest, TriesAgainWhileThePeerIsUnavailable) {
  EXPECT_EQ(Must(Call(1, absl::Minutes(1))).granted_steps(), 3);
}

TEST_F(PeerTest, AnExceptionInAHandlerComesBackAsAnError) {
  EXPECT_THAT(Call(-1, absl::Minutes(1)), FailsWith(absl::StatusCode::kInternal, "thrown"));
}

TEST_F(PeerTest, ASilentPeerIsNamed) {
  EXPECT_THAT(Call(0, absl::Milliseconds(50)),
              FailsWith(absl::StatusCode::kUnavailable, "learner-0 at 127.0.0.1"));
}

TEST_F(PeerTest, AStopTokenEndsACall) {
  std::stop_source source;
  const std::jthread stopper([&] {
    SleepFor(absl::Milliseconds(50), {});
    source.request_stop();
  });
  EXPECT_TRUE(absl::IsCancelled(Call(0, absl::Hours(1), source.get_token()).status()));
}

TEST_F(PeerTest, APortInUseOrAMalformedAddressIsRefused) {
  EXPECT_THAT(rpc::Server::Start(server_.address(), {}),
              FailsWith(absl::StatusCode::kFailedPrecondition, server_.address()));
  for (const char* address : {"7340", ":7340", "127.0.0.1", "127.0.0.1:70000"}) {
    EXPECT_THAT(rpc::CheckAddress(address), IsRefused("HOST:PORT"));
  }
}

}  // namespace
}  // namespace dreamweir::test
