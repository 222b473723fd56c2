#include "services/coordinator/supervision/worker_supervisor.h"

#include <algorithm>
#include <csignal>

#include "common/base/pinned_directory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/run/run_mirror.h"
#include "common/run/summary.h"
#include "services/coordinator/supervision/worker_groups.h"

namespace dreamweir::coordinator {
namespace {

// For a worker to exit that has no checkpoint to write.
constexpr absl::Duration kGrace = absl::Seconds(5);
// For a learner that is still heard from to end its update and write its checkpoint.
constexpr absl::Duration kSaving = absl::Minutes(30);
// A process that has stayed up this long was not part of a crash loop.
constexpr absl::Duration kHealthy = absl::Minutes(10);

bool FallTogether(const WorkerSlot& one, const WorkerSlot& other) {
  return &one == &other ||
         (one.is_learner() && other.is_learner() && one.status().dream() == other.status().dream());
}

}  // namespace

WorkerSupervisor::WorkerSupervisor(const v1::ExperimentSpec& spec, const v1::StoredRun& earlier,
                                   std::unique_ptr<Launcher> launcher, spdlog::logger& log,
                                   Clock clock)
    : clock_(std::move(clock)),
      timeout_(absl::Seconds(spec.supervision().timeout_seconds())),
      join_timeout_(absl::Seconds(spec.supervision().join_seconds())),
      max_restarts_(spec.supervision().max_restarts()),
      launcher_(std::move(launcher)),
      log_(log),
      launches_(earlier.launches()) {
  slots_.reserve(earlier.workers_size());
  for (const v1::StoredWorker& worker : earlier.workers())
    slots_.push_back({.stored = worker, .launched = clock_(), .heard = clock_()});
  Resize(spec);
}

void WorkerSupervisor::Resize(const v1::ExperimentSpec& spec) {
  std::map<std::string, WorkerSlot> earlier;
  for (WorkerSlot& slot : slots_) earlier[slot.name()] = slot;
  slots_.clear();
  for (const WorkerGroupSpec& group : WorkerGroupsOf(spec)) {
    for (int index = 0; index < group.count; ++index) {
      auto known = earlier.extract(WorkerName(group.role, index, group.dream));
      WorkerSlot& slot = slots_.emplace_back(known ? std::move(known.mapped()) : WorkerSlot());
      v1::WorkerStatus& status = *slot.stored.mutable_status();
      status.set_role(group.role);
      status.set_index(index);
      status.set_dream(group.dream);
    }
  }
  launcher_->Resize(spec);
  for (const auto& [name, slot] : earlier) {
    if (slot.present()) launcher_->Forget(slot);
  }
}

absl::Status WorkerSupervisor::Launch(WorkerSlot& slot) {
  slot.launched = slot.heard = slot.computed = clock_();
  slot.stored.set_launch(++launches_);
  DW_ASSIGN_OR_RETURN(const int pid, launcher_->Start(slot));
  slot.stored.mutable_status()->set_pid(pid);
  return absl::OkStatus();
}

std::string WorkerSupervisor::DescribeExit(const WorkerSlot& slot) const {
  if (!slot.error.empty()) return absl::StrCat(slot.name(), " failed: ", slot.error);
  return absl::StrCat(slot.name(), " ",
                      WithRealPaths(launcher_->Ending(slot).value_or("was lost")));
}

absl::Status WorkerSupervisor::Replace(WorkerSlot& lost, const std::string& cause) {
  for (const WorkerSlot& slot : slots_) {
    if (!FallTogether(slot, lost) || !slot.registered()) continue;
    const std::optional<std::string> reason = launcher_->Preemption(slot);
    if (!reason) continue;
    log_.info("{} was preempted ({}), and goes on when it has a place again", slot.name(), *reason);
    ++preemptions_;
    return Relaunch(lost);
  }
  const int failures = clock_() - lost.launched < kHealthy ? lost.stored.failures() : 0;
  if (lost.fatal || failures >= max_restarts_) {
    const std::string why =
        lost.fatal ? ""
                   : absl::StrCat(" (supervision.max_restarts, ", max_restarts_, ", is used up)");
    launcher_->Forget(lost);
    lost.Vacate();
    return absl::AbortedError(cause + why);
  }
  log_.warn("restarting, because {}", cause);
  ++restarts_;
  lost.stored.set_failures(failures + 1);
  v1::WorkerStatus& status = *lost.stored.mutable_status();
  status.set_restarts(status.restarts() + 1);
  status.set_restart_cause(cause);
  return Relaunch(lost);
}

absl::Status WorkerSupervisor::Relaunch(const WorkerSlot& lost) {
  for (WorkerSlot& slot : slots_) {
    if (!FallTogether(slot, lost)) continue;
    if (slot.present()) launcher_->Forget(slot);
    slot.Vacate();
    slot.stored.set_generation(slot.stored.generation() + 1);
    DW_RETURN_IF_ERROR(Launch(slot));
  }
  return absl::OkStatus();
}

bool WorkerSupervisor::IsQueued() const {
  return std::ranges::any_of(slots_, [&](const WorkerSlot& slot) {
    return slot.is_learner() && !slot.registered() && launcher_->IsQueued(slot);
  });
}

bool WorkerSupervisor::IsBeingSaved(const WorkerSlot& lost) const {
  return lost.left && lost.error.empty() &&
         std::ranges::any_of(slots_, [&](const WorkerSlot& slot) {
           return slot.leads() && FallTogether(slot, lost) && slot.stored.started() &&
                  !slot.stored.finished() && !slot.left && !launcher_->Ending(slot) &&
                  clock_() - (launcher_->Preemption(lost) ? slot : lost).heard < timeout_;
         });
}

absl::Status WorkerSupervisor::Supervise() {
  DW_RETURN_IF_ERROR(launcher_->Check());
  const absl::Time now = clock_();
  // While this process was itself held up, it could hear nobody.
  const absl::Duration deaf = now - std::exchange(supervised_at_, now);
  std::vector<WorkerSlot*> dead;
  for (WorkerSlot& slot : slots_) {
    if (slot.stored.launch() == 0) DW_RETURN_IF_ERROR(Launch(slot));
    if (deaf > timeout_ / 2) slot.heard = std::max(slot.heard, now);
    if (slot.present() && (launcher_->Ending(slot) || !slot.error.empty())) {
      dead.push_back(&slot);
    } else if (!slot.registered()) {
      const std::optional<double> cpu = launcher_->CpuSeconds(slot);
      if (!cpu || std::exchange(slot.cpu_seconds, *cpu) != *cpu) slot.computed = now;
      if (now - slot.computed > timeout_) {
        return Replace(slot, absl::StrCat(slot.name(), " was frozen for ",
                                          absl::FormatDuration(timeout_), " while it started"));
      }
      const std::string obstacle = launcher_->Obstacle(slot);
      slot.stored.mutable_status()->set_waiting_for(obstacle);
      if (launcher_->IsQueued(slot)) slot.launched = slot.heard = now;
      if (now - slot.heard <= join_timeout_) continue;
      return absl::AbortedError(
          absl::StrCat(slot.name(), " did not join within supervision.join_seconds, ",
                       absl::FormatDuration(join_timeout_), ", waiting for ", obstacle));
    } else if (now - slot.heard > timeout_) {
      return Replace(slot,
                     absl::StrCat(slot.name(), " was silent for ", absl::FormatDuration(timeout_)));
    }
  }
  if (dead.empty()) return absl::OkStatus();
  // One death brings others. The first is that of one that had no time to report, or reported
  // first.
  WorkerSlot& first = **std::ranges::min_element(dead, {}, &WorkerSlot::failed_at);
  // One that has reported is left a moment to write the same to its log.
  if (IsBeingSaved(first) || (!launcher_->Ending(first) && now - first.failed_at < kGrace))
    return absl::OkStatus();
  // A rank that has not been heard since may be the one that it lost.
  for (WorkerSlot& other : slots_) {
    if (!FallTogether(other, first) || !other.registered() || other.left || first.fatal ||
        other.heard >= first.failed_at)
      continue;
    return now - first.failed_at < kGrace ? absl::OkStatus() : Replace(other, DescribeExit(other));
  }
  return Replace(first, DescribeExit(first));
}

bool WorkerSupervisor::ShutDown() {
  const absl::Time now = clock_();
  const bool first_call = !shut_down_at_;
  if (first_call) shut_down_at_ = now;
  bool gone = true;
  for (WorkerSlot& slot : slots_) {
    if (!slot.present() || launcher_->Ending(slot)) continue;
    gone = false;
    if (first_call) launcher_->Signal(slot, SIGTERM);
    const bool is_alive = !slot.left && now - slot.heard < timeout_;
    if (is_alive && slot.status().waiting_for() == kUploadWait) slot.uploaded = now;
    if (now - *shut_down_at_ <= (is_alive && slot.is_learner() ? kSaving : kGrace) ||
        now - slot.uploaded <= kGrace)
      continue;
    log_.warn("giving up on {}, which did not exit", slot.name());
    if (slot.error.empty() && !slot.left) {
      slot.error = absl::StrCat("it had not exited ",
                                FormatSeconds(absl::ToDoubleSeconds(now - *shut_down_at_)),
                                " after it was told to");
    }
    slot.left = true;
    launcher_->Signal(slot, SIGKILL);
  }
  return gone && launcher_->Release();
}

absl::StatusOr<WorkerSlot*> WorkerSupervisor::Admit(const v1::RegisterRequest& request) {
  const v1::WorkerId& id = request.worker();
  const std::string name = WorkerNameOf(id);
  if (!IsCompatible(request.version())) {
    return absl::FailedPreconditionError(absl::StrCat(
        name, " is of Dreamweir ", request.version().empty() ? "of no version" : request.version(),
        ", which cannot work with this coordinator's ", kVersion));
  }
  const auto count = std::ranges::count_if(slots_, [&](const WorkerSlot& slot) {
    return slot.status().role() == id.role() && slot.status().dream() == id.dream();
  });
  const auto slot = std::ranges::find(slots_, name, &WorkerSlot::name);
  if (slot == slots_.end() ||
      (id.role() == v1::ROLE_LEARNER && request.has_count() && request.count() != count)) {
    return InvalidArgument(name, request.has_count() ? absl::StrCat(" of ", request.count()) : "",
                           " has no place in ", id.experiment(), ", whose count for that role is ",
                           count);
  }
  if (id.incarnation() == 0 || id.pid() == 0)
    return InvalidArgument("a worker needs an incarnation and a pid");
  if (slot->stored.incarnation() == id.incarnation()) return &*slot;
  if (is_local() && slot->status().pid() != id.pid()) {
    return absl::FailedPreconditionError(
        "this coordinator starts workers itself; for others, use serve --launcher manual");
  }
  if (shut_down_at_) return absl::FailedPreconditionError(id.experiment() + " is ending");
  if (slot->stored.launch() == 0) return absl::UnavailableError("it is starting");
  if (slot->registered()) {
    // A live worker is heard several times a second.
    const absl::Duration silence = clock_() - slot->heard;
    if (request.waited_seconds() > absl::ToDoubleSeconds(silence) + 1) {
      return absl::FailedPreconditionError(
          absl::StrCat(name, " is running already, as process ", slot->status().pid()));
    }
    // From now on it counts as lost, and the next Supervise deals with that.
    if (silence > kGrace && slot->error.empty() && !launcher_->Ending(*slot)) {
      slot->error = "it fell silent, and another process asked for its place";
      slot->left = true;
    }
    return absl::UnavailableError(name + " may still be running");
  }
  slot->stored.set_incarnation(id.incarnation());
  slot->stored.mutable_status()->set_pid(id.pid());
  slot->heard = slot->joined = clock_();
  return &*slot;
}

absl::StatusOr<WorkerSlot*> WorkerSupervisor::Find(const v1::WorkerId& id) {
  const auto slot = std::ranges::find(
      slots_, id.incarnation(), [](const WorkerSlot& one) { return one.stored.incarnation(); });
  if (id.incarnation() != 0 && slot != slots_.end()) return &*slot;
  return absl::NotFoundError(
      absl::StrCat("process ", id.pid(), " is not ", WorkerNameOf(id), " of ", id.experiment()));
}

}  // namespace dreamweir::coordinator
