#include "services/coordinator/api/pages.h"

#include "common/rpc/http.h"

namespace dreamweir::coordinator {

PageServer::PageServer() : server_(std::make_unique<httplib::Server>()) {}

PageServer::~PageServer() { server_->stop(); }

absl::StatusOr<std::unique_ptr<PageServer>> PageServer::Start(const std::string& address,
                                                              const std::vector<Page>& pages) {
  std::unique_ptr<PageServer> self(new PageServer);
  httplib::Server& server = *self->server_;
  server.new_task_queue = [] { return new httplib::ThreadPool(4); };
  for (const Page& page : pages) {
    server.Get(page.path, [page](const httplib::Request& /*request*/, httplib::Response& response) {
      response.set_content(page.make(), page.type);
    });
  }
  const std::string host = address.substr(0, address.rfind(':'));
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  const std::optional<int> port = rpc::BindHttpServer(
      server, bare, std::stoi(address.substr(host.size() + 1)), /*largest_body=*/0);
  if (!port) return absl::FailedPreconditionError("cannot serve metrics on " + address);
  self->address_ = host + ":" + std::to_string(*port);
  self->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return self;
}

}  // namespace dreamweir::coordinator
