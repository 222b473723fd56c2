#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/time/time.h>
#include <grpcpp/grpcpp.h>

#include <memory>

#include "common/rpc/route.h"

namespace dreamweir::rpc {

// The part of a Peer that is the same for any service: its connection, and what a failure means.
// Thread-safe.
class Link {
 public:
  using Channel = std::shared_ptr<grpc::Channel>;

  // If it is `supervised`, a coordinator restarts the peer, and moves `route`.
  Link(std::string name, std::shared_ptr<Route> route, absl::Duration timeout, bool supervised)
      : name_(std::move(name)),
        route_(std::move(route)),
        timeout_(timeout),
        supervised_(supervised) {}

  absl::Duration timeout() const { return timeout_; }
  bool supervised() const { return supervised_; }

  // Runs `call`, which `stop` and a move of the peer both cancel.
  absl::Status Attempt(absl::FunctionRef<grpc::Status(const Channel&, grpc::ClientContext&)> call,
                       absl::Time deadline, const std::stop_token& stop);

  // Whether a failure is worth waiting out. `since` is when the failures in a row began, or
  // InfiniteFuture for the first; it is kept up to date.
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
