#pragma once

#include "common/rpc/transport.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"
#include "services/coordinator/api/access.h"
#include "services/coordinator/experiments/coordinator.h"

namespace dreamweir::coordinator {

// Serves the workers' RPCs, by forwarding each to its experiment.
class MembershipService final : public v1::MembershipService::Service {
 public:
  MembershipService(Coordinator& coordinator, const Access& access)
      : coordinator_(coordinator), access_(access) {}

  grpc::Status Register(grpc::ServerContext* context, const v1::RegisterRequest* request,
                        v1::RegisterResponse* response) override {
    return Forward(&Experiment::Register, *context, *request, *response);
  }
  grpc::Status Heartbeat(grpc::ServerContext* context, const v1::HeartbeatRequest* request,
                         v1::HeartbeatResponse* response) override {
    return Forward(&Experiment::Heartbeat, *context, *request, *response);
  }
  grpc::Status FindWorkers(grpc::ServerContext* context, const v1::FindWorkersRequest* request,
                           v1::FindWorkersResponse* response) override {
    return Forward(&Experiment::FindWorkers, *context, *request, *response);
  }
  grpc::Status Rendezvous(grpc::ServerContext* context, const v1::RendezvousRequest* request,
                          v1::RendezvousResponse* response) override {
    return Forward(&Experiment::Rendezvous, *context, *request, *response);
  }

 private:
  template <typename Method, typename Request, typename Response>
  grpc::Status Forward(Method method, const grpc::ServerContext& call, const Request& request,
                       Response& response) {
    return rpc::Answer(response, [&]() -> absl::StatusOr<Response> {
      DW_RETURN_IF_ERROR(access_.RequireMember(call, request.worker().experiment(), coordinator_));
      return coordinator_.Forward(method, request);
    });
  }

  Coordinator& coordinator_;
  const Access& access_;
};

}  // namespace dreamweir::coordinator
