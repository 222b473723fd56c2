#include "tools/bench/cpp/bare_stream.h"

#include "common/rpc/peer.h"
#include "dreamweir/v1/weights.grpc.pb.h"
#include "tools/bench/cpp/rate.h"

namespace dreamweir::bench {
namespace {

// Any service with a stream of bytes will do.
class Tap final : public v1::WeightsService::Service {
  grpc::Status Subscribe(grpc::ServerContext* /*context*/, const v1::SubscribeRequest* /*request*/,
                         grpc::ServerWriter<v1::SubscribeResponse>* writer) override {
    v1::SubscribeResponse message;
    message.mutable_data()->assign(1 << 20, 'x');
    while (writer->Write(message)) {
    }
    return grpc::Status::OK;
  }
};

}  // namespace

absl::StatusOr<double> MeasureBareStreams(int streams, absl::Duration duration,
                                          const std::stop_token& stop) {
  Tap tap;
  DW_ASSIGN_OR_RETURN(const auto server,
                      rpc::Server::Start(absl::StrCat(rpc::kLoopback, ":0"), {&tap}));
  const auto read = [&](int /*thread*/, std::atomic<int64_t>& bytes,
                        const std::stop_token& ending) {
    const rpc::Peer<v1::WeightsService> peer("the bare stream", server.address(), absl::Minutes(1));
    return peer.Read(&v1::WeightsService::Stub::Subscribe, v1::SubscribeRequest(), ending,
                     [&](const v1::SubscribeResponse& message) {
                       bytes += std::ssize(message.data());
                       return absl::OkStatus();
                     });
  };
  return MeasureRate(streams, read, [] { return true; }, duration, stop);
}

}  // namespace dreamweir::bench
