#include "common/rpc/owner_gate.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/strip.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/server_builder_option.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/rpc/credentials.h"

namespace dreamweir::rpc {
namespace {

constexpr int kYes = 1;
constexpr size_t kStrangersMemory = 8 << 20;

// Leaves out reflection and health, which gRPC adds to every server of the process.
class WithoutPlugins final : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments* arguments) override {
    arguments->SetPointer(grpc::kHealthCheckServiceInterfaceArg, nullptr);
  }
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

SocketEnd EndOf(int socket, decltype(getsockname) query) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  return query(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 ? SocketEnd::Of(address)
                                                                          : SocketEnd();
}

}  // namespace

grpc::ServerGenericBidiReactor* OwnerGate::Refusal::CreateReactor(
    grpc::GenericCallbackServerContext* /*context*/) {
  struct Reactor final : grpc::ServerGenericBidiReactor {
    void OnDone() override { delete this; }
  };
  auto* reactor = new Reactor;
  reactor->Finish({grpc::PERMISSION_DENIED,
                   absl::StrCat("this server belongs to another user; to share one, both need the "
                                "same ",
                                kCredentialsVariable)});
  return reactor;
}

absl::StatusOr<std::unique_ptr<OwnerGate>> OwnerGate::Bind(const std::string& host, int port,
                                                           grpc::ServerBuilder& builder) {
  std::unique_ptr<OwnerGate> gate(new OwnerGate);
  DW_ASSIGN_OR_RETURN(gate->connections_, OwnConnections::Read());
  gate->port_ = port;
  const std::vector<std::string> numbers =
      host == "localhost"
          ? std::vector<std::string>{"127.0.0.1", "::1"}
          : std::vector{std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"))};
  for (const std::string& number : numbers) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(number.c_str(), absl::StrCat(gate->port_).c_str(), &hints, &found) != 0)
      return InvalidArgument(host, " is no address");
    const absl::Cleanup release = [&] { freeaddrinfo(found); };
    Descriptor listening(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    setsockopt(listening.number(), SOL_SOCKET, SO_REUSEADDR, &kYes, sizeof(kYes));
    if (bind(listening.number(), found->ai_addr, found->ai_addrlen) != 0 ||
        listen(listening.number(), 1 << 16) != 0) {
      if (errno != EADDRINUSE && !gate->sockets_.empty()) continue;  // A machine without IPv6.
      return absl::FailedPreconditionError(
          absl::StrCat("cannot listen on ", host, ":", port, ": ",
                       errno == EADDRINUSE ? "the port is taken" : std::strerror(errno)));
    }
    gate->port_ = EndOf(listening.number(), getsockname).port;
    gate->sockets_.push_back(std::move(listening));
  }
  builder.experimental().AddPassiveListener(grpc::InsecureServerCredentials(), gate->own_);
  return gate;
}

OwnerGate::~OwnerGate() {
  thread_ = {};
  if (refusing_ != nullptr) refusing_->Shutdown(std::chrono::system_clock::now());
}

void OwnerGate::Open() { thread_ = std::jthread(std::bind_front(&OwnerGate::Run, this)); }

void OwnerGate::Run(const std::stop_token& stop) {
  std::vector<pollfd> waits;
  waits.reserve(sockets_.size());
  for (const Descriptor& socket : sockets_) waits.push_back({socket.number(), POLLIN});
  const std::stop_callback wake(stop, [&] { shutdown(sockets_[0].number(), SHUT_RDWR); });
  while (!stop.stop_requested()) {
    poll(waits.data(), waits.size(), 1000);
    for (const Descriptor& socket : sockets_) Accept(socket);
  }
}

void OwnerGate::Accept(const Descriptor& socket) {
  std::vector<int> accepted;
  for (int one = 0;
       (one = accept4(socket.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;)
    accepted.push_back(one);
  if (errno == EMFILE || errno == ENFILE) SleepFor(absl::Milliseconds(100), {});
  // One reading serves all of these. An older one could list a port that somebody else has by now.
  connections_ = {};
  for (const int one : accepted) {
    setsockopt(one, IPPROTO_TCP, TCP_NODELAY, &kYes, sizeof(kYes));
    const bool is_own = connections_.Include(EndOf(one, getpeername), EndOf(one, getsockname));
    if (!(is_own ? *own_ : Strangers()).AcceptConnectedFd(one).ok()) close(one);
  }
}

grpc::experimental::PassiveListener& OwnerGate::Strangers() {
  if (refusing_ != nullptr) return *strangers_;
  grpc::ServerBuilder builder;
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(kStrangersMemory));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 1000);
  builder.SetOption(std::make_unique<WithoutPlugins>());
  builder.RegisterCallbackGenericService(&refusal_);
  builder.experimental().AddPassiveListener(grpc::InsecureServerCredentials(), strangers_);
  refusing_ = builder.BuildAndStart();
  return *strangers_;
}

}  // namespace dreamweir::rpc
