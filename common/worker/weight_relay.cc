#include "common/worker/weight_relay.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/base/waiting.h"

// A follower asks with one byte. The leader answers with one byte, which carries a descriptor if
// there is a newer file. It answers within kLongestSilence even if there is none.
namespace dreamweir {
namespace {

constexpr absl::Duration kLongestSilence = absl::Seconds(1);
constexpr int kPollMilliseconds = 100;
constexpr char kRelayName[] = "the relay of weights";

// Calls bind() or connect() with the group's name.
int AtNameOf(const std::string& group, const Descriptor& socket, decltype(&connect) call) {
  const std::string name =
      absl::StrCat("dreamweir-weights-", geteuid(), "-", absl::Hex(DeriveSeed(0, group)));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  return call(socket.number(), reinterpret_cast<const sockaddr*>(&address),
              offsetof(sockaddr_un, sun_path) + 1 + name.size());
}

Descriptor MakeLocalSocket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool IsOwnUsers(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

// Is one byte, with room for a descriptor.
struct RelayMessage {
  RelayMessage() = default;
  RelayMessage(const RelayMessage&) = delete;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
};

// `file` may be null.
bool SendByte(const Descriptor& connection, const Descriptor* file) {
  RelayMessage message;
  if (file == nullptr) {
    message.header.msg_controllen = 0;
  } else {
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int number = file->number();
    std::memcpy(CMSG_DATA(rights), &number, sizeof(number));
  }
  return sendmsg(connection.number(), &message.header, MSG_NOSIGNAL) == 1;
}

// Returns false if the connection has ended. Otherwise `file` is what came with the byte, if any.
bool ReceiveByte(const Descriptor& connection, Descriptor& file) {
  RelayMessage message;
  if (recvmsg(connection.number(), &message.header, MSG_CMSG_CLOEXEC) != 1) return false;
  int number = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header))
    std::memcpy(&number, CMSG_DATA(rights), sizeof(number));
  file = Descriptor(number);
  return true;
}

absl::Status TakeMapped(const Descriptor& file,
                        absl::FunctionRef<absl::Status(std::string_view)> take) {
  const off_t size = lseek(file.number(), 0, SEEK_END);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.number(), 0);
  if (start == MAP_FAILED) return LastError("map", kRelayName);
  const absl::Cleanup unmap = [&] { munmap(start, size); };
  return take({static_cast<const char*>(start), static_cast<size_t>(size)});
}

struct Follower {
  Descriptor connection;
  int64_t offers = 0;                         // It has the file of this offer.
  absl::Time asked = absl::InfiniteFuture();  // It has waited for an answer since then.
};

}  // namespace

absl::StatusOr<std::unique_ptr<WeightRelay>> WeightRelay::Lead(const std::string& group) {
  Descriptor listener = MakeLocalSocket();
  if (AtNameOf(group, listener, bind) != 0) {
    if (errno == EADDRINUSE) return nullptr;
    return LastError("name", kRelayName);
  }
  Descriptor news(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (news.number() < 0 || listen(listener.number(), SOMAXCONN) != 0)
    return LastError("start", kRelayName);
  return std::unique_ptr<WeightRelay>(new WeightRelay(std::move(listener), std::move(news)));
}

WeightRelay::WeightRelay(Descriptor listener, Descriptor news)
    : listener_(std::move(listener)),
      news_(std::move(news)),
      thread_(std::bind_front(&WeightRelay::Serve, this)) {}

absl::Status WeightRelay::Offer(std::string_view file) {
  auto memory =
      std::make_shared<const Descriptor>(memfd_create("weights", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (memory->number() < 0) return LastError("make memory for", kRelayName);
  DW_RETURN_IF_ERROR(WriteAll(*memory, kRelayName, {file}));
  if (fcntl(memory->number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0)
    return LastError("seal", kRelayName);
  const absl::MutexLock lock(mutex_);
  newest_ = std::move(memory);
  ++offers_;
  eventfd_write(news_.number(), 1);
  return absl::OkStatus();
}

void WeightRelay::Serve(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { eventfd_write(news_.number(), 1); });
  std::vector<Follower> followers;
  while (!stop.stop_requested()) {
    std::vector<pollfd> ready;
    ready.reserve(followers.size() + 2);
    for (const Follower& follower : followers)
      ready.push_back({follower.connection.number(), POLLIN});
    ready.insert(ready.end(), {{listener_.number(), POLLIN}, {news_.number(), POLLIN}});
    poll(ready.data(), ready.size(), 2 * kPollMilliseconds);
    eventfd_t count = 0;
    eventfd_read(news_.number(), &count);

    absl::ReleasableMutexLock lock(mutex_);
    const std::shared_ptr<const Descriptor> newest = newest_;
    const int64_t offers = offers_;
    lock.Release();
    const absl::Time now = SteadyNow();
    const auto serve = [&](Follower& follower, bool has_spoken) {
      if (Descriptor unused; has_spoken && !ReceiveByte(follower.connection, unused)) return false;
      if (has_spoken) follower.asked = now;
      const bool is_behind = follower.offers < offers;
      if (now - follower.asked < (is_behind ? absl::ZeroDuration() : kLongestSilence)) return true;
      follower.offers = offers;
      follower.asked = absl::InfiniteFuture();
      return SendByte(follower.connection, is_behind ? newest.get() : nullptr);
    };
    for (size_t i = 0; i < followers.size(); ++i) {
      if (!serve(followers[i], ready[i].revents != 0)) followers[i].connection = Descriptor();
    }
    std::erase_if(followers, [](const Follower& one) { return one.connection.number() < 0; });
    Descriptor joined(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (joined.number() >= 0 && IsOwnUsers(joined)) followers.push_back({std::move(joined)});
  }
}

absl::Status WeightRelay::Follow(const std::string& group, absl::Duration patience,
                                 const std::stop_token& stop,
                                 absl::FunctionRef<absl::Status(std::string_view)> take) {
  const Descriptor connection = MakeLocalSocket();
  if (AtNameOf(group, connection, connect) != 0)
    return errno == ECONNREFUSED ? absl::OkStatus() : LastError("reach", kRelayName);
  if (!IsOwnUsers(connection))
    return absl::PermissionDeniedError("another user has the relay's name");
  while (SendByte(connection, nullptr)) {
    // Polls are counted, so that a pause of this process is not taken for the leader's silence.
    pollfd answer{connection.number(), POLLIN};
    for (absl::Duration waited;
         poll(&answer, 1, kPollMilliseconds) <= 0 && !stop.stop_requested();) {
      waited += absl::Milliseconds(kPollMilliseconds);
      if (waited > patience)
        return absl::DeadlineExceededError("the subscriber that downloads for this host is silent");
    }
    Descriptor file;
    if (stop.stop_requested() || !ReceiveByte(connection, file)) break;
    if (file.number() >= 0) DW_RETURN_IF_ERROR(TakeMapped(file, take));
  }
  return absl::OkStatus();
}

}  // namespace dreamweir
