#include "common/worker/heartbeat.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include "common/base/process.h"
#include "common/run/episode_info.h"

namespace dreamweir {
namespace {

constexpr absl::Duration kPeriod = absl::Milliseconds(250);
// How long a worker that a signal or an error ends tries to say so. It covers a coordinator that
// restarts in place, and the longest pause between a channel's attempts to connect.
constexpr absl::Duration kLastReportWait = absl::Seconds(5);

bool MayPass(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsResourceExhausted(failure);
}

clockid_t OwnThreadClock() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

}  // namespace

Heartbeat::Heartbeat(const Membership& coordinator, v1::HeartbeatRequest introduction,
                     absl::Duration timeout)
    : coordinator_(coordinator),
      timeout_(timeout),
      watched_clock_(OwnThreadClock()),
      next_(std::move(introduction)),
      thread_(std::bind_front(&Heartbeat::Run, this)) {}

void Heartbeat::SetAddress(const std::string& address) {
  const absl::MutexLock lock(mutex_);
  next_.set_address(address);
  urgent_ = true;
}

void Heartbeat::SetWaitingFor(const std::string& cause, prometheus::Counter* seconds) {
  const absl::MutexLock lock(mutex_);
  CountWait();
  waited_seconds_ = seconds;
  next_.set_waiting_for(cause);
}

void Heartbeat::CountWait() {
  const absl::Time now = SteadyNow();
  const absl::Duration passed = now - std::exchange(counted_until_, now);
  if (waited_seconds_ != nullptr) waited_seconds_->Increment(absl::ToDoubleSeconds(passed));
}

void Heartbeat::SetPatience(absl::Duration patience) {
  const absl::MutexLock lock(mutex_);
  patience_ = patience;
}

// It counts beats and not the clock, so that a process that was suspended is not blamed.
void Heartbeat::EndIfStuck() {
  const absl::Duration time = CpuTime(watched_clock_);
  const bool has_computed = std::exchange(watched_time_, time) != time;
  {
    const absl::MutexLock lock(mutex_);
    stuck_for_ =
        has_computed || !next_.waiting_for().empty() ? absl::ZeroDuration() : stuck_for_ + kPeriod;
    if (stuck_for_ <= patience_) return;
    next_.mutable_report()->set_error(absl::StrCat("it has been stuck in a call for ",
                                                   absl::ToInt64Seconds(patience_),
                                                   " seconds, such as a write to a file"));
    next_.set_last(true);
  }
  Beat().IgnoreError();
  std::_Exit(kExitFailed);  // Without a line in the log, which may be what blocks.
}

void Heartbeat::Report(const v1::Report& report) {
  const absl::MutexLock lock(mutex_);
  v1::Report& unsent = *next_.mutable_report();
  const int earlier = unsent.episodes_size();
  unsent.MergeFrom(report);
  // The coordinator reads the info of only the newest episodes, and it may be large.
  for (int i = std::max(0, earlier - kInfoWindow); i < unsent.episodes_size() - kInfoWindow; ++i)
    unsent.mutable_episodes(i)->clear_info();
  urgent_ |= !report.evaluations().empty() || !report.finished().empty();
}

std::shared_ptr<rpc::Route> Heartbeat::RouteTo(const std::string& name,
                                               const std::string& address) {
  const absl::MutexLock lock(mutex_);
  std::shared_ptr<rpc::Route>& route = routes_[name];
  if (route == nullptr) route = std::make_shared<rpc::Route>(address);
  route->Move(address);
  next_.clear_roster_version();  // In case it has moved since it was found.
  return route;
}

v1::Roster Heartbeat::roster() const {
  const absl::MutexLock lock(mutex_);
  return roster_;
}

void Heartbeat::Follow(v1::Roster roster) {
  const absl::MutexLock lock(mutex_);
  for (const auto& [name, route] : routes_) {
    if (roster.addresses().contains(name)) route->Move(roster.addresses().at(name));
  }
  next_.set_roster_version(roster.version());
  roster.clear_addresses();
  roster_ = std::move(roster);
}

void Heartbeat::RequestExit() {
  exit_.request_stop();
  finish_.request_stop();
}

absl::Status Heartbeat::Beat() {
  v1::HeartbeatRequest request;
  {
    const absl::MutexLock lock(mutex_);
    CountWait();
    request = next_;
    next_.clear_report();
    urgent_ = false;
  }
  const auto response = coordinator_.CallOnce(&v1::MembershipService::Stub::Heartbeat, request);
  if (!response.ok()) {
    const absl::MutexLock lock(mutex_);
    request.mutable_report()->MergeFrom(next_.report());
    next_.mutable_report()->Swap(request.mutable_report());
    return response.status();
  }
  if (response->directive() == v1::DIRECTIVE_LEAVE && !request.last()) {
    spdlog::warn("leaving: the experiment has no place for this process any more");
    spdlog::default_logger()->flush();
    std::_Exit(kExitFailed);
  }
  if (response->has_roster()) Follow(response->roster());
  if (response->directive() == v1::DIRECTIVE_FINISH) finish_.request_stop();
  if (response->directive() == v1::DIRECTIVE_EXIT) {
    was_told_to_exit_ = true;
    RequestExit();
  }
  return absl::OkStatus();
}

void Heartbeat::Run(const std::stop_token& stop) {
  for (absl::Time heard = SteadyNow(); !stop.stop_requested();) {
    const absl::Status status = Beat();
    if (status.ok()) {
      heard = SteadyNow();
    } else if (!MayPass(status) || SteadyNow() - heard > timeout_) {
      lost_ = absl::UnavailableError(absl::StrCat("lost the coordinator: ", status.message()));
      return RequestExit();
    }
    EndIfStuck();
    const LockWhen lock(
        mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return urgent_; }, stop, kPeriod);
  }
}

absl::Status Heartbeat::Close() {
  thread_ = {};
  DW_RETURN_IF_ERROR(lost_);
  {
    const absl::MutexLock lock(mutex_);
    next_.set_last(true);
  }
  // Without this report, the coordinator takes a learner's last checkpoint for unwritten.
  const absl::Time deadline =
      SteadyNow() + (was_told_to_exit_ ? timeout_ : std::min(timeout_, kLastReportWait));
  absl::Status status = Beat();
  for (; MayPass(status) && SteadyNow() < deadline; status = Beat()) absl::SleepFor(kPeriod);
  if (!status.ok()) spdlog::warn("the last report was not delivered: {}", status.message());
  return absl::OkStatus();
}

}  // namespace dreamweir
