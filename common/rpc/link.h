#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/time/time.h>
#include <grpcpp/grpcpp.h>

#include <memory>

#include "common/rpc/route.h"

namespace dreamweir::rpc {

// Implements the part of Peer that is the same for every service: it keeps the connection and
// interprets failures. Thread-safe.
class Link {
 public:
  using Channel = std::shared_ptr<grpc::Channel>;

  // `supervised` means that a coordinator restarts the peer when it is lost, and updates `route`.
  Link(std::string name, std::shared_ptr<Route> route, absl::Duration timeout, bool supervised)
      : name_(std::move(name)),
        route_(std::move(route)),
        timeout_(timeout),
        supervised_(supervised) {}

  absl::Duration timeout() const { return timeout_; }
  const std::string& name() const { return name_; }
  std::string address() const { return route_->place().address; }
  bool supervised() const { return supervised_; }

  // Runs `call` once, cancelling it if `stop` is requested or the peer moves. Returns Cancelled
  // after a stop, and Unavailable if the peer moves, cannot be reached or misses `deadline`.
  absl::Status Attempt(absl::FunctionRef<grpc::Status(const Channel&, grpc::ClientContext&)> call,
                       absl::Time deadline, const std::stop_token& stop);

  // Returns whether to retry after `failure`: it must be Unavailable or ResourceExhausted, and the
  // failures must have lasted at most one timeout, or three for a supervised peer. Time spent
  // waiting for a restart does not count. `since` is when the consecutive failures began, or
  // InfiniteFuture for the first one; this function updates it.
  bool MayRecover(const absl::Status& failure, absl::Time& since) const;

 private:
  Channel ChannelTo(const std::string& address);
  absl::Status Translate(const grpc::Status& status, const std::string& address);

  const std::string name_;
  const std::shared_ptr<Route> route_;
  const absl::Duration timeout_;
  const bool supervised_;

  absl::Mutex mutex_;
  std::string address_ ABSL_GUARDED_BY(mutex_);
  Channel channel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dreamweir::rpc
