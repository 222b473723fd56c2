#include "common/rpc/transport.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <limits>

#include "common/base/pinned_directory.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/rpc/credentials.h"
#include "common/rpc/owner_gate.h"

namespace dreamweir::rpc {
namespace {

// A batch of images is 12.8 MB, against gRPC's default limit of 4 MiB.
constexpr int kLargestMessage = std::numeric_limits<int>::max();
constexpr int kPingEveryMs = 10'000;
constexpr int kPingTimeoutMs = 20'000;
// Without this, gRPC waits a minute for a ping's answer, whatever the keepalive's timeout is.
constexpr char kPingTimeoutArgument[] = "grpc.http2.ping_timeout_ms";
// Clients take 8 KiB of trailers, in which a byte may become three.
constexpr size_t kLongestMessage = 2600;
// Requests that are being received may take this much memory beyond the room for the largest.
constexpr size_t kSpareMemory = 64 << 20;

bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr number{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24 == 127);
}

std::string_view TokenIn(const std::multimap<grpc::string_ref, grpc::string_ref>& metadata) {
  const auto given = metadata.find("authorization");
  if (given == metadata.end()) return "";
  std::string_view token(given->second.data(), given->second.size());
  return absl::ConsumePrefix(&token, "Bearer ") ? token : "";
}

// Checks the bearer token of every call, including those for health and reflection.
class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  TokenCheck(Credentials own, std::function<bool(std::string_view)> accepts)
      : own_(std::move(own)), accepts_(std::move(accepts)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const std::string_view token = TokenIn(metadata);
    if (accepts_ ? accepts_(token) : own_.Accepts(token)) return grpc::Status::OK;
    return {grpc::UNAUTHENTICATED, "the bearer token is missing or wrong"};
  }

 private:
  const Credentials own_;
  const std::function<bool(std::string_view)> accepts_;
};

// Returns null for a server that is only for this user.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerCredentials(
    const std::string& address, const ServerLimits& limits) {
  DW_ASSIGN_OR_RETURN(const std::optional<Credentials> credentials, ReadCredentials());
  if (!credentials) {
    if (limits.insecure) return grpc::InsecureServerCredentials();
    if (IsLoopback(address)) return nullptr;
    return InvalidArgument("listening on ", address, " reaches beyond loopback; set ",
                           kCredentialsVariable, " for TLS and a token, or give --insecure");
  }
  if (!credentials->can_serve())
    return InvalidArgument(kCredentialsVariable, " needs tls.crt and tls.key for a server");
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({credentials->key, credentials->certificate});
  std::shared_ptr<grpc::ServerCredentials> tls = grpc::SslServerCredentials(options);
  tls->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(*credentials, limits.accepts));
  return tls;
}

}  // namespace

absl::Status CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon != std::string::npos && colon > 0 && address.find('/') == std::string::npos &&
      absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= 65535) {
    return absl::OkStatus();
  }
  return InvalidArgument("an address is HOST:PORT, such as 127.0.0.1:7340, not \"", address, "\"");
}

std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingEveryMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  arguments.SetInt(kPingTimeoutArgument, kPingTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  // A connection of its own, so that a stalled stream on another channel holds up nothing here.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // http_proxy is meant for the internet, and gRPC would send even loopback calls through it.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const absl::StatusOr<std::optional<Credentials>> credentials = ReadCredentials();
  if (!credentials.ok()) return grpc::CreateCustomChannel(address, nullptr, arguments);
  if (!*credentials)
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  arguments.SetSslTargetNameOverride((*credentials)->server_name);
  return grpc::CreateCustomChannel(
      address,
      grpc::CompositeChannelCredentials(
          grpc::SslCredentials({.pem_root_certs = (*credentials)->authority}),
          grpc::AccessTokenCredentials((*credentials)->token)),
      arguments);
}

absl::StatusOr<Server> Server::Start(const std::string& address,
                                     const std::vector<grpc::Service*>& services,
                                     const ServerLimits& limits) {
  DW_RETURN_IF_ERROR(CheckAddress(address));
  DW_ASSIGN_OR_RETURN(const auto credentials, ServerCredentials(address, limits));
  AllowManyConnections();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(limits.largest_request);
  // gRPC looks at a request's size only once it has all of it, but it ends a call that outgrows
  // this.
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(size_t{2} * limits.largest_request + kSpareMemory));
  // Without keepalive, the stream of a client that has vanished would hold a thread for hours.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 6 * kPingEveryMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3 * kPingTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kPingEveryMs / 2);
  // Otherwise a second server on the same port would start, and take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // With the default of 2, a thread is started and ended for many a call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  if (limits.calls_per_connection > 0)
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, limits.calls_per_connection);
  for (grpc::Service* service : services) builder.RegisterService(service);

  Server server;
  const std::string host = address.substr(0, address.rfind(':'));
  int port = std::stoi(address.substr(host.size() + 1));
  if (credentials == nullptr) {
    DW_ASSIGN_OR_RETURN(server.gate_, OwnerGate::Bind(host, port, builder));
    port = server.gate_->port();
  } else {
    builder.AddListeningPort(address, credentials, &port);
  }
  server.server_ = builder.BuildAndStart();
  if (server.server_ == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", address,
        ": the port is taken, the host is not this machine, or the key is not the certificate's"));
  }
  if (server.gate_ != nullptr) server.gate_->Open();
  server.address_ = absl::StrCat(host, ":", port);
  return server;
}

std::string_view TokenOf(const grpc::ServerContext& call) {
  return TokenIn(call.client_metadata());
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          Abridge(WithRealPaths(status.message()), kLongestMessage)};
}

Server::Server() = default;
Server::Server(Server&&) noexcept = default;

Server::~Server() {
  if (server_ == nullptr) return;
  gate_ = nullptr;
  // Calls that are still open after this long are cancelled.
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(300));
}

}  // namespace dreamweir::rpc
