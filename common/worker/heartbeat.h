#pragma once

#include <absl/synchronization/mutex.h>

#include <stop_token>
#include <string>
#include <thread>

#include "common/rpc/peer.h"
#include "dreamweir/v1/coordinator.grpc.pb.h"

namespace dreamweir {

using Membership = rpc::Peer<v1::MembershipService>;

// From a thread of its own, tells the coordinator that a worker lives and what it has to report,
// and brings back the coordinator's directive and roster. It ends the process at once if that has
// lost its place, or if the thread that made this object is stuck: for too long it has neither
// computed nor said what it waits for. Thread-safe.
class Heartbeat {
 public:
  // `introduction` holds the fields that never change. `coordinator` must outlive this object.
  Heartbeat(const Membership& coordinator, v1::HeartbeatRequest introduction,
            absl::Duration timeout);

  void SetAddress(const std::string& address);
  void SetWaitingFor(const std::string& cause);
  // How long that thread may be stuck. At first there is no limit.
  void SetPatience(absl::Duration patience);
  void Report(const v1::Report& report);

  // Follows the roster from now on. `address` is where that worker was found.
  std::shared_ptr<rpc::Route> RouteTo(const std::string& name, const std::string& address);
  // Without the addresses. Empty before the first answer.
  v1::Roster roster() const;

  // Requests both tokens, as DIRECTIVE_EXIT does. So does the loss of the coordinator.
  void RequestExit();
  std::stop_token finish() const { return finish_.get_token(); }
  std::stop_token exit() const { return exit_.get_token(); }

  // Stops the thread and sends what is left. An error if the coordinator was lost before.
  absl::Status Close();

 private:
  void Run(const std::stop_token& stop);
  absl::Status Beat();
  void EndIfStuck();
  void Follow(v1::Roster roster);

  const Membership& coordinator_;
  const absl::Duration timeout_;
  std::stop_source finish_, exit_;
  absl::Status lost_;  // The thread's, until it is joined.
  const clockid_t watched_clock_;
  absl::Duration watched_time_;  // These two are the thread's.
  absl::Duration stuck_for_;

  mutable absl::Mutex mutex_;
  v1::Roster roster_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<rpc::Route>> routes_ ABSL_GUARDED_BY(mutex_);
  v1::HeartbeatRequest next_ ABSL_GUARDED_BY(mutex_);
  absl::Duration patience_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteDuration();
  bool urgent_ ABSL_GUARDED_BY(mutex_) = true;

  std::jthread thread_;
};

}  // namespace dreamweir
