#pragma once

#include <absl/synchronization/mutex.h>
#include <prometheus/counter.h>

#include <stop_token>
#include <string>
#include <thread>

#include "common/rpc/peer.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"

namespace dreamweir {

using Membership = rpc::Peer<v1::MembershipService>;

// Tells the coordinator, from its own thread, that a worker is alive and what it has to report, and
// receives the coordinator's directive and roster. It ends the process at once if the worker has
// lost its slot, or if the thread that constructed it is stuck, which means that for too long it
// has neither used the CPU nor said what it waits for. It is thread-safe.
class Heartbeat {
 public:
  // `introduction` holds the fields that never change. `coordinator` must outlive this object.
  Heartbeat(const Membership& coordinator, v1::HeartbeatRequest introduction,
            absl::Duration timeout);

  void SetAddress(const std::string& address);
  // The time until the next call is added to `seconds` while it passes, if that is not null.
  void SetWaitingFor(const std::string& cause, prometheus::Counter* seconds = nullptr);
  // Sets how long the constructing thread may be stuck. At first there is no limit.
  void SetPatience(absl::Duration patience);
  void Report(const v1::Report& report);

  // Returns a route to the worker `name` that starts at `address` and then follows the roster.
  std::shared_ptr<rpc::Route> RouteTo(const std::string& name, const std::string& address);
  // Returns the newest roster without its addresses. It is empty before the first answer.
  v1::Roster roster() const;

  // Requests a stop on both finish() and exit(), as DIRECTIVE_EXIT or losing the coordinator does.
  void RequestExit();
  std::stop_token finish() const { return finish_.get_token(); }
  std::stop_token exit() const { return exit_.get_token(); }

  // Stops the thread and sends the last report, for which it waits for a coordinator that is
  // restarting. Fails if the coordinator was already lost.
  absl::Status Close();

 private:
  void Run(const std::stop_token& stop);
  absl::Status Beat();
  void EndIfStuck();
  void CountWait() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Follow(v1::Roster roster);

  const Membership& coordinator_;
  const absl::Duration timeout_;
  std::stop_source finish_, exit_;
  absl::Status lost_;  // Only the heartbeat's thread uses these two until that is joined.
  bool was_told_to_exit_ = false;
  const clockid_t watched_clock_;
  absl::Duration watched_time_;  // Only the heartbeat's thread uses these two.
  absl::Duration stuck_for_;

  mutable absl::Mutex mutex_;
  v1::Roster roster_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<rpc::Route>> routes_ ABSL_GUARDED_BY(mutex_);
  v1::HeartbeatRequest next_ ABSL_GUARDED_BY(mutex_);
  absl::Duration patience_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteDuration();
  prometheus::Counter* waited_seconds_ ABSL_GUARDED_BY(mutex_) = nullptr;
  absl::Time counted_until_ ABSL_GUARDED_BY(mutex_);
  bool urgent_ ABSL_GUARDED_BY(mutex_) = true;

  std::jthread thread_;
};

}  // namespace dreamweir
