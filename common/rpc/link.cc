#include "common/rpc/link.h"

#include <absl/strings/match.h>
#include <absl/time/clock.h>

#include "common/base/waiting.h"
#include "common/rpc/credentials.h"
#include "common/rpc/transport.h"

namespace dreamweir::rpc {
namespace {

// A coordinator needs one timeout to notice a frozen worker, and a call to it hangs as long.
constexpr int kSupervisedTimeouts = 3;

}  // namespace

Link::Channel Link::ChannelTo(const std::string& address) {
  const absl::MutexLock lock(mutex_);
  if (std::exchange(address_, address) != address) channel_ = Connect(address);
  return channel_;
}

absl::Status Link::Attempt(
    absl::FunctionRef<grpc::Status(const Channel&, grpc::ClientContext&)> call, absl::Time deadline,
    const std::stop_token& stop) {
  const Route::Place place = route_->place();
  absl::Status status = absl::UnavailableError(name_ + " is being restarted");
  if (!place.address.empty()) {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(deadline));
    const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
    const std::stop_callback on_move(place.moved, [&] { context.TryCancel(); });
    status = Translate(call(ChannelTo(place.address), context), place.address);
  }
  return !status.ok() && stop.stop_requested() ? absl::CancelledError("interrupted") : status;
}

absl::Status Link::Translate(const grpc::Status& status, const std::string& address) {
  if (status.ok()) return absl::OkStatus();
  const std::string peer = absl::StrCat(name_, " at ", address);
  const std::string& cause = status.error_message();
  switch (status.error_code()) {
    case grpc::DEADLINE_EXCEEDED: {
      const absl::MutexLock lock(mutex_);
      address_.clear();  // The connection itself may be dead, so the next call makes a new one.
      return absl::UnavailableError(
          absl::StrCat(peer, " did not answer in ", absl::FormatDuration(timeout_)));
    }
    case grpc::UNAUTHENTICATED:
      return absl::PermissionDeniedError(
          absl::StrCat(peer, " refuses the token of ", kCredentialsVariable));
    case grpc::CANCELLED:  // By a server that shuts down.
    case grpc::UNAVAILABLE: {
      const bool may_be_tls = absl::StrContains(cause, "failed to connect") &&
                              !absl::StrContains(cause, "onnection refused");
      return absl::UnavailableError(absl::StrCat(
          "cannot reach ", peer, ": ", cause,
          may_be_tls ? absl::StrCat("; do both sides have the same ", kCredentialsVariable, "?")
                     : ""));
    }
    default:
      return {static_cast<absl::StatusCode>(status.error_code()), cause};
  }
}

bool Link::MayRecover(const absl::Status& failure, absl::Time& since) const {
  if (!absl::IsUnavailable(failure) && !absl::IsResourceExhausted(failure)) return false;
  const absl::Time now = SteadyNow();
  // How long a restart may take is the coordinator's to decide.
  if (since > now || route_->place().address.empty()) since = now;
  return now - since <= (supervised_ ? kSupervisedTimeouts : 1) * timeout_;
}

}  // namespace dreamweir::rpc
