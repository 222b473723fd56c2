// Creates gRPC channels and servers with matching limits and keepalive settings. If the process has
// credentials, both use TLS, and every call needs the token. Without credentials, a server serves
// only the user who started it, unless ServerLimits::insecure is set.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/grpcpp.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace dreamweir::rpc {

class OwnerGate;

inline constexpr char kLoopback[] = "127.0.0.1";

// Returns InvalidArgument unless `address` is HOST:PORT.
absl::Status CheckAddress(const std::string& address);

// Returns a channel with a connection of its own. If the credentials cannot be read, every call on
// the channel fails.
std::shared_ptr<grpc::Channel> Connect(const std::string& address);

struct ServerLimits {
  int calls_per_connection = 0;  // Further calls wait at the client. 0 means no limit.
  int largest_request = 16 << 20;
  // If true, a server without credentials serves anybody, even beyond loopback.
  bool insecure = false;
  // If set, this says which tokens a server with credentials takes.
  std::function<bool(std::string_view token)> accepts;
};

// Serves the given services, and gRPC's health and reflection services, until it is destroyed.
class Server {
 public:
  // Starts a server on HOST:PORT, where port 0 picks a free one. `services` must outlive the
  // result.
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

// Returns the bearer token of a call, which is empty if it has none.
std::string_view TokenOf(const grpc::ServerContext& call);

// Converts a status, shortening its message to fit in a call's trailers.
grpc::Status ToGrpc(const absl::Status& status);

// Runs `function` as the body of an RPC handler, and converts its Status or exception to a
// grpc::Status.
template <typename Function>
grpc::Status Handle(Function function) {
  return ToGrpc(CatchExceptions([&]() -> absl::Status { return function(); }));
}

// Works like Handle() for a function that returns a StatusOr, and stores the value in `answer`.
template <typename Message, typename Function>
grpc::Status Answer(Message& answer, Function function) {
  return Handle([&]() -> absl::Status {
    DW_ASSIGN_OR_RETURN(answer, function());
    return absl::OkStatus();
  });
}

}  // namespace dreamweir::rpc
