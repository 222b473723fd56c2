#pragma once

#include "common/rpc/transport.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"
#include "services/coordinator/experiments/coordinator.h"

namespace dreamweir::coordinator {

// Serves the workers' RPCs, by forwarding each to its experiment.
class MembershipService final : public v1::MembershipService::Service {
 public:
  explicit MembershipService(Coordinator& coordinator) : coordinator_(coordinator) {}

  grpc::Status Register(grpc::ServerContext* /*context*/, const v1::RegisterRequest* request,
                        v1::RegisterResponse* response) override {
    return Forward(&Experiment::Register, *request, *response);
  }
  grpc::Status Heartbeat(grpc::ServerContext* /*context*/, const v1::HeartbeatRequest* request,
                         v1::HeartbeatResponse* response) override {
    return Forward(&Experiment::Heartbeat, *request, *response);
  }
  grpc::Status FindWorkers(grpc::ServerContext* /*context*/, const v1::FindWorkersRequest* request,
                           v1::FindWorkersResponse* response) override {
    return Forward(&Experiment::FindWorkers, *request, *response);
  }
  grpc::Status Rendezvous(grpc::ServerContext* /*context*/, const v1::RendezvousRequest* request,
                          v1::RendezvousResponse* response) override {
    return Forward(&Experiment::Rendezvous, *request, *response);
  }

 private:
  template <typename Method, typename Request, typename Response>
  grpc::Status Forward(Method method, const Request& request, Response& response) {
    return rpc::Answer(response, [&] { return coordinator_.Forward(method, request); });
  }

  Coordinator& coordinator_;
};

}  // namespace dreamweir::coordinator
