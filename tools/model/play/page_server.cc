#include "tools/model/play/page_server.h"

#include <thread>

#include "common/base/socket_owners.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/rpc/http.h"

namespace dreamweir::cli {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr char kHost[] = "127.0.0.1";
constexpr size_t kLargestRequest = 4096;

// Runs each connection on the thread that listens, which is the one that was set up to compute.
class SameThread final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    task();
    return true;
  }
  void shutdown() override {}
};

// Another site can neither send JSON here without leave, nor pose as this one under its own name.
// The port may be that of a tunnel.
bool IsFromThePage(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  const std::string name = host.substr(0, host.rfind(':'));
  return (name == kHost || name == "localhost") &&
         (request.method == "GET" ||
          request.get_header_value("Content-Type") == "application/json");
}

bool IsFromThisUser(const httplib::Request& request) {
  return OwnConnections().Include(SocketEnd::Of(request.remote_addr, request.remote_port),
                                  SocketEnd::Of(request.local_addr, request.local_port));
}

}  // namespace

absl::Status ServePage(int port,
                       absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> answer,
                       absl::FunctionRef<void(const std::string&)> announce,
                       const std::stop_token& stop) {
  DW_RETURN_IF_ERROR(OwnConnections::Read().status());
  httplib::Server server;
  server.new_task_queue = [] { return new SameThread; };
  // A browser's spare connections must not hold up the one thread.
  server.set_keep_alive_timeout(1).set_read_timeout(1);
  server.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
    if (IsFromThePage(request) && IsFromThisUser(request))
      return httplib::Server::HandlerResponse::Unhandled;
    response.status = httplib::Forbidden_403;
    response.set_content("This page is only for the user who started it.\n", "text/plain");
    return httplib::Server::HandlerResponse::Handled;
  });
  server.Get("/", [](const httplib::Request& /*request*/, httplib::Response& response) {
    response.set_content(kPage.data(), kPage.size(), "text/html; charset=utf-8");
  });
  server.Post("/play", [&](const httplib::Request& request, httplib::Response& response) {
    const absl::StatusOr<std::string> reply = CatchExceptions([&] { return answer(request.body); });
    if (reply.ok()) return response.set_content(*reply, "application/json");
    response.status = httplib::BadRequest_400;
    response.set_content(std::string(reply.status().message()), "text/plain");
  });

  const std::optional<int> bound = rpc::BindHttpServer(server, kHost, port, kLargestRequest);
  if (!bound) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on port ", port, "; choose another with --port"));
  }
  announce(absl::StrCat("http://", kHost, ":", *bound, "/"));
  const std::jthread closer([&](const std::stop_token& done) {
    // A stop does nothing before it runs, so it is repeated.
    while (SleepFor(absl::Milliseconds(100), done)) {
      if (stop.stop_requested()) server.stop();
    }
  });
  server.listen_after_bind();
  return stop.stop_requested() ? absl::CancelledError("interrupted")
                               : absl::InternalError("the page's server failed");
}

}  // namespace dreamweir::cli
