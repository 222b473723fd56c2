// The set-up that Dreamweir's HTTP servers share.
#pragma once

#include <httplib.h>

#include <optional>
#include <string>

namespace dreamweir::rpc {

// Binds `server` to a port that no other server can share and no child process inherits. Port 0
// takes a free one. Returns the port, or nothing if it cannot be had. Each connection then carries
// one request of at most `largest_body` bytes, so an idle browser holds no thread.
inline std::optional<int> BindHttpServer(httplib::Server& server, const std::string& host, int port,
                                         size_t largest_body) {
  server.set_keep_alive_max_count(1).set_payload_max_length(largest_body).set_tcp_nodelay(true);
  // This replaces the default options, which include SO_REUSEPORT.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    fcntl(socket, F_SETFD, FD_CLOEXEC);
  });
  if (port != 0) return server.bind_to_port(host, port) ? std::optional(port) : std::nullopt;
  const int free_port = server.bind_to_any_port(host);
  return free_port < 0 ? std::nullopt : std::optional(free_port);
}

}  // namespace dreamweir::rpc
