// Tells whether the other end of a local TCP connection belongs to the current user.
#pragma once

#include <absl/status/statusor.h>
#include <sys/socket.h>

#include <set>
#include <string>
#include <utility>

namespace dreamweir {

// Identifies one end of a connection. An IPv4 address compares equal to its IPv6-mapped form.
struct SocketEnd {
  static SocketEnd Of(const sockaddr_storage& address);
  // `host` is a numeric IPv4 address.
  static SocketEnd Of(const std::string& host, int port);

  auto operator<=>(const SocketEnd&) const = default;

  std::string host;  // This holds the 16 raw bytes of an IPv6 address.
  int port = 0;
};

// Holds a snapshot of the TCP connections that the current user's processes have open.
class OwnConnections {
 public:
  // Reads the kernel's list from /proc. Fails on a system that does not provide it.
  static absl::StatusOr<OwnConnections> Read();

  // Returns whether the `client` end belongs to this user. Rereads the list before returning false,
  // since the kernel may skip a socket while others open and close.
  bool Include(const SocketEnd& client, const SocketEnd& server);

 private:
  std::set<std::pair<SocketEnd, SocketEnd>> connections_;
};

}  // namespace dreamweir
