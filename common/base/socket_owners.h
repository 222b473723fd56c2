// Tells whose process is at the other end of a TCP connection on this machine.
#pragma once

#include <absl/status/statusor.h>
#include <sys/socket.h>

#include <set>
#include <string>
#include <utility>

namespace dreamweir {

// One end of a connection. An IPv4 address equals its IPv6 form.
struct SocketEnd {
  static SocketEnd Of(const sockaddr_storage& address);
  // `host` is a numeric IPv4 address.
  static SocketEnd Of(const std::string& host, int port);

  auto operator<=>(const SocketEnd&) const = default;

  std::string host;  // 16 bytes.
  int port = 0;
};

// The connections that processes of this user hold open, as the kernel lists them.
class OwnConnections {
 public:
  // Fails on a system that does not list them.
  static absl::StatusOr<OwnConnections> Read();

  // Returns whether the `client` end belongs to this user. The list is read again before the answer
  // is no, since the kernel may pass over a socket while others come and go.
  bool Include(const SocketEnd& client, const SocketEnd& server);

 private:
  std::set<std::pair<SocketEnd, SocketEnd>> connections_;
};

}  // namespace dreamweir
