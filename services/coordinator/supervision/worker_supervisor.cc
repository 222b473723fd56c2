#include "services/coordinator/supervision/worker_supervisor.h"

#include <algorithm>
#include <csignal>

#include "common/base/pinned_directory.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/base/waiting.h"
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

bool FallTogether(const Member& one, const Member& other) {
  return &one == &other ||
         (one.is_learner() && other.is_learner() && one.status().dream() == other.status().dream());
}

}  // namespace

Crew::Crew(const v1::ExperimentSpec& spec, const v1::StoredRun& earlier,
           std::unique_ptr<Launcher> launcher, spdlog::logger& log)
    : timeout_(absl::Seconds(spec.supervision().timeout_seconds())),
      join_timeout_(absl::Seconds(spec.supervision().join_seconds())),
      max_restarts_(spec.supervision().max_restarts()),
      launcher_(std::move(launcher)),
      log_(log),
      launches_(earlier.launches()) {
  members_.reserve(earlier.workers_size());
  for (const v1::StoredWorker& worker : earlier.workers())
    members_.push_back({.stored = worker, .launched = SteadyNow(), .heard = SteadyNow()});
  Resize(spec);
}

void Crew::Resize(const v1::ExperimentSpec& spec) {
  std::map<std::string, Member> earlier;
  for (Member& member : members_) earlier[member.name()] = member;
  members_.clear();
  for (const Team& team : TeamsOf(spec)) {
    for (int index = 0; index < team.count; ++index) {
      auto known = earlier.extract(telemetry::WorkerName(team.role, index, team.dream));
      Member& member = members_.emplace_back(known ? std::move(known.mapped()) : Member());
      v1::WorkerStatus& status = *member.stored.mutable_status();
      status.set_role(team.role);
      status.set_index(index);
      status.set_dream(team.dream);
    }
  }
  launcher_->Resize(spec);
  for (const auto& [name, member] : earlier) {
    if (member.present()) launcher_->Forget(member);
  }
}

absl::Status Crew::Launch(Member& member) {
  member.launched = member.heard = member.computed = SteadyNow();
  member.stored.set_launch(++launches_);
  DW_ASSIGN_OR_RETURN(const int pid, launcher_->Start(member));
  member.stored.mutable_status()->set_pid(pid);
  return absl::OkStatus();
}

std::string Crew::Obituary(const Member& member) const {
  if (!member.error.empty()) return absl::StrCat(member.name(), " failed: ", member.error);
  return absl::StrCat(member.name(), " ",
                      WithRealPaths(launcher_->Ending(member).value_or("was lost")));
}

absl::Status Crew::Replace(Member& lost, const std::string& cause) {
  const int failures = SteadyNow() - lost.launched < kHealthy ? lost.stored.failures() : 0;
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
  for (Member& member : members_) {
    if (!FallTogether(member, lost)) continue;
    if (member.present()) launcher_->Forget(member);
    member.Vacate();
    member.stored.set_generation(member.stored.generation() + 1);
    DW_RETURN_IF_ERROR(Launch(member));
  }
  return absl::OkStatus();
}

bool Crew::IsBeingSaved(const Member& lost) const {
  return lost.left && lost.error.empty() &&
         std::ranges::any_of(members_, [&](const Member& member) {
           return member.leads() && FallTogether(member, lost) && member.stored.started() &&
                  !member.stored.finished() && !member.left && !launcher_->Ending(member) &&
                  SteadyNow() - lost.heard < timeout_;
         });
}

absl::Status Crew::Supervise() {
  DW_RETURN_IF_ERROR(launcher_->Check());
  const absl::Time now = SteadyNow();
  // While this process was itself held up, it could hear nobody.
  const absl::Duration deaf = now - std::exchange(supervised_at_, now);
  std::vector<Member*> dead;
  for (Member& member : members_) {
    if (member.stored.launch() == 0) DW_RETURN_IF_ERROR(Launch(member));
    if (deaf > timeout_ / 2) member.heard = std::max(member.heard, now);
    if (member.present() && (launcher_->Ending(member) || !member.error.empty())) {
      dead.push_back(&member);
    } else if (!member.registered()) {
      const std::optional<double> cpu = launcher_->CpuSeconds(member);
      if (!cpu || std::exchange(member.cpu_seconds, *cpu) != *cpu) member.computed = now;
      if (now - member.computed > timeout_) {
        return Replace(member, absl::StrCat(member.name(), " was frozen for ",
                                            absl::FormatDuration(timeout_), " while it started"));
      }
      const std::string obstacle = launcher_->Obstacle(member);
      member.stored.mutable_status()->set_waiting_for(obstacle);
      if (now - member.heard <= join_timeout_) continue;
      return absl::AbortedError(
          absl::StrCat(member.name(), " did not join within supervision.join_seconds, ",
                       absl::FormatDuration(join_timeout_), ", waiting for ", obstacle));
    } else if (now - member.heard > timeout_) {
      return Replace(
          member, absl::StrCat(member.name(), " was silent for ", absl::FormatDuration(timeout_)));
    }
  }
  if (dead.empty()) return absl::OkStatus();
  // One death brings others. The first is that of one that had no time to report, or reported
  // first.
  Member& first = **std::ranges::min_element(dead, {}, &Member::failed_at);
  // One that has reported is left a moment to write the same to its log.
  if (IsBeingSaved(first) || (!launcher_->Ending(first) && now - first.failed_at < kGrace))
    return absl::OkStatus();
  // A rank that has not been heard since may be the one that it lost.
  for (Member& other : members_) {
    if (!FallTogether(other, first) || !other.registered() || other.left || first.fatal ||
        other.heard >= first.failed_at)
      continue;
    return now - first.failed_at < kGrace ? absl::OkStatus() : Replace(other, Obituary(other));
  }
  return Replace(first, Obituary(first));
}

bool Crew::Dismiss() {
  const absl::Time now = SteadyNow();
  const bool first_call = !dismissed_at_;
  if (first_call) dismissed_at_ = now;
  bool gone = true;
  for (Member& member : members_) {
    if (!member.present() || launcher_->Ending(member)) continue;
    gone = false;
    if (first_call) launcher_->Signal(member, SIGTERM);
    const bool saving = member.is_learner() && !member.left && now - member.heard < timeout_;
    if (now - *dismissed_at_ <= (saving ? kSaving : kGrace)) continue;
    log_.warn("giving up on {}, which did not exit", member.name());
    if (member.error.empty() && !member.left) {
      member.error = absl::StrCat("it had not exited ",
                                  FormatSeconds(absl::ToDoubleSeconds(now - *dismissed_at_)),
                                  " after it was told to");
    }
    member.left = true;
    launcher_->Signal(member, SIGKILL);
  }
  return gone && launcher_->Release();
}

absl::StatusOr<Member*> Crew::Admit(const v1::RegisterRequest& request) {
  const v1::WorkerId& id = request.worker();
  const std::string name = telemetry::NameOf(id);
  if (!IsCompatible(request.version())) {
    return absl::FailedPreconditionError(absl::StrCat(
        name, " is of Dreamweir ", request.version().empty() ? "of no version" : request.version(),
        ", which cannot work with this coordinator's ", kVersion));
  }
  const auto count = std::ranges::count_if(members_, [&](const Member& member) {
    return member.status().role() == id.role() && member.status().dream() == id.dream();
  });
  const auto member = std::ranges::find(members_, name, &Member::name);
  if (member == members_.end() ||
      (id.role() == v1::ROLE_LEARNER && request.has_count() && request.count() != count)) {
    return InvalidArgument(name, request.has_count() ? absl::StrCat(" of ", request.count()) : "",
                           " has no place in ", id.experiment(), ", whose count for that role is ",
                           count);
  }
  if (id.incarnation() == 0 || id.pid() == 0)
    return InvalidArgument("a worker needs an incarnation and a pid");
  if (member->stored.incarnation() == id.incarnation()) return &*member;
  if (is_local() && member->status().pid() != id.pid()) {
    return absl::FailedPreconditionError(
        "this coordinator starts workers itself; for others, use serve --launcher manual");
  }
  if (dismissed_at_) return absl::FailedPreconditionError(id.experiment() + " is ending");
  if (member->stored.launch() == 0) return absl::UnavailableError("it is starting");
  if (member->registered()) {
    // A live worker is heard several times a second.
    const absl::Duration silence = SteadyNow() - member->heard;
    if (request.waited_seconds() > absl::ToDoubleSeconds(silence) + 1) {
      return absl::FailedPreconditionError(
          absl::StrCat(name, " is running already, as process ", member->status().pid()));
    }
    // From now on it counts as lost, and the next Supervise deals with that.
    if (silence > kGrace && member->error.empty() && !launcher_->Ending(*member)) {
      member->error = "it fell silent, and another process asked for its place";
      member->left = true;
    }
    return absl::UnavailableError(name + " may still be running");
  }
  member->stored.set_incarnation(id.incarnation());
  member->stored.mutable_status()->set_pid(id.pid());
  member->heard = SteadyNow();
  return &*member;
}

absl::StatusOr<Member*> Crew::Find(const v1::WorkerId& id) {
  const auto member = std::ranges::find(members_, id.incarnation(),
                                        [](const Member& one) { return one.stored.incarnation(); });
  if (id.incarnation() != 0 && member != members_.end()) return &*member;
  return absl::NotFoundError(absl::StrCat("process ", id.pid(), " is not ", telemetry::NameOf(id),
                                          " of ", id.experiment()));
}

}  // namespace dreamweir::coordinator
