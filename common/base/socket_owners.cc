#include "common/base/socket_owners.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <unistd.h>

#include <vector>

#include "common/base/files.h"
#include "common/base/status.h"

namespace dreamweir {
namespace {

constexpr int kRereads = 2;
// The columns of /proc/net/tcp.
constexpr size_t kLocal = 1, kRemote = 2, kUid = 7, kInode = 9;

template <typename Value>
std::string BytesOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

SocketEnd Widened(std::string host, int port) {
  if (host.size() == sizeof(in_addr)) host.insert(0, std::string(10, '\0') + "\xff\xff");
  return {std::move(host), port};
}

// The kernel prints an address as words in the machine's byte order, then a colon and the port.
SocketEnd ParseEnd(std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(text, ':');
  std::string host;
  for (const std::string_view digits : absl::StrSplit(parts.first, absl::ByLength(8))) {
    if (uint32_t word = 0; absl::SimpleHexAtoi(digits, &word)) host += BytesOf(word);
  }
  int port = 0;
  return absl::SimpleHexAtoi(parts.second, &port) ? Widened(host, port) : SocketEnd();
}

}  // namespace

SocketEnd SocketEnd::Of(const sockaddr_storage& address) {
  if (address.ss_family == AF_INET) {
    const auto& narrow = reinterpret_cast<const sockaddr_in&>(address);
    return Widened(BytesOf(narrow.sin_addr), ntohs(narrow.sin_port));
  }
  const auto& wide = reinterpret_cast<const sockaddr_in6&>(address);
  return {BytesOf(wide.sin6_addr), ntohs(wide.sin6_port)};
}

SocketEnd SocketEnd::Of(const std::string& host, int port) {
  in_addr number{};
  return inet_pton(AF_INET, host.c_str(), &number) == 1 ? Widened(BytesOf(number), port)
                                                        : SocketEnd();
}

absl::StatusOr<OwnConnections> OwnConnections::Read() {
  DW_ASSIGN_OR_RETURN(std::string table, Annotate(ReadFile("/proc/self/net/tcp"),
                                                  "cannot tell this user's calls from others'"));
  table += ReadFile("/proc/self/net/tcp6").value_or("");  // It is missing without IPv6.
  const std::string user = absl::StrCat(geteuid());
  OwnConnections own;
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string_view> columns = absl::StrSplit(line, ' ', absl::SkipEmpty());
    // A socket that its process has closed has no inode, and is listed as root's.
    if (columns.size() > kInode && columns[kUid] == user && columns[kInode] != "0")
      own.connections_.emplace(ParseEnd(columns[kLocal]), ParseEnd(columns[kRemote]));
  }
  return own;
}

bool OwnConnections::Include(const SocketEnd& client, const SocketEnd& server) {
  for (int rereads = 0; !connections_.contains({client, server}); ++rereads) {
    if (rereads == kRereads) return false;
    *this = Read().value_or(OwnConnections());
  }
  return true;
}

}  // namespace dreamweir
