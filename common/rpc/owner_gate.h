#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/passive_listener.h>

#include <memory>
#include <thread>
#include <vector>

#include "common/base/files.h"
#include "common/base/socket_owners.h"

namespace dreamweir::rpc {

// Listens on loopback on behalf of a gRPC server, and passes it only the connections from this
// process's user. Every call on any other connection is answered with PERMISSION_DENIED.
class OwnerGate {
 public:
  // Binds `host`, on a free port if `port` is 0, and attaches itself to `builder`.
  static absl::StatusOr<std::unique_ptr<OwnerGate>> Bind(const std::string& host, int port,
                                                         grpc::ServerBuilder& builder);
  ~OwnerGate();

  int port() const { return port_; }
  // Starts accepting connections. The builder's server must have started, and must outlive the
  // gate.
  void Open();

 private:
  class Refusal final : public grpc::CallbackGenericService {
    grpc::ServerGenericBidiReactor* CreateReactor(
        grpc::GenericCallbackServerContext* context) override;
  };
  using Listener = std::unique_ptr<grpc::experimental::PassiveListener>;

  OwnerGate() = default;

  void Run(const std::stop_token& stop);
  void Accept(const Descriptor& socket);
  grpc::experimental::PassiveListener& Strangers();

  std::vector<Descriptor> sockets_;
  int port_ = 0;
  OwnConnections connections_;
  Listener own_, strangers_;
  Refusal refusal_;
  // This server refuses other users' calls. It starts when the first such user connects.
  std::unique_ptr<grpc::Server> refusing_;
  std::jthread thread_;
};

}  // namespace dreamweir::rpc
