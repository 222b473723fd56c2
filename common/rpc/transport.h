// Both ends of a gRPC connection, with limits and keepalive that agree. If the process has
// credentials, both use TLS, and every call needs the token. Without, a server serves only the user
// who started it.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace dreamweir::rpc {

class OwnerGate;

inline constexpr char kLoopback[] = "127.0.0.1";

// InvalidArgument unless `address` is HOST:PORT.
absl::Status CheckAddress(const std::string& address);

// If the credentials cannot be read, its calls fail.
std::shared_ptr<grpc::Channel> Connect(const std::string& address);

struct ServerLimits {
  int calls_per_connection = 0;  // Further ones wait at the client. 0 is no limit.
  int largest_request = 16 << 20;
  // Without credentials, lets it serve anybody, also beyond loopback.
  bool insecure = false;
};

// Serves until destroyed, with the health and reflection services beside those given.
class Server {
 public:
  // Port 0 takes a free one. The services must outlive the result.
  static absl::StatusOr<Server> Start(const std::string& address,
                                      const std::vector<grpc::Service*>& services,
                                      const ServerLimits& limits = {});

  Server(Server&&) noexcept;
  ~Server();

  const std::string& address() const { return address_; }

 private:
  Server();

  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<OwnerGate> gate_;
  std::string address_;
};

// Shortens the message to what a call's trailers can carry.
grpc::Status ToGrpc(const absl::Status& status);

// The body of a handler: runs `function`, and turns its Status or exception into gRPC's.
template <typename Function>
grpc::Status Handle(Function function) {
  return ToGrpc(CatchExceptions([&]() -> absl::Status { return function(); }));
}

// The same for a function that returns a StatusOr, whose value goes to `answer`.
template <typename Message, typename Function>
grpc::Status Answer(Message& answer, Function function) {
  return Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(answer, function());
    return absl::OkStatus();
  });
}

}  // namespace dreamweir::rpc
