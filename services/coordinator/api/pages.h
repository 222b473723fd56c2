#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace httplib {
class Server;
}

namespace dreamweir::coordinator {

// Serves pages over HTTP until it is destroyed.
class PageServer {
 public:
  struct Page {
    std::string path, type;
    std::function<std::string()> make;
  };

  // `address` is HOST:PORT, where port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<PageServer>> Start(const std::string& address,
                                                           const std::vector<Page>& pages);
  ~PageServer();

  const std::string& address() const { return address_; }

 private:
  PageServer();

  std::unique_ptr<httplib::Server> server_;
  std::string address_;
  std::jthread thread_;
};

}  // namespace dreamweir::coordinator
