#include "services/coordinator/crew.h"

#include <algorithm>
#include <csignal>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/telemetry/summary.h"

namespace dreamweir::coordinator {
namespace {

// For a worker to exit that has no checkpoint to write.
constexpr absl::Duration kGrace = absl::Seconds(5);
// For a learner that is still heard from to end its update and write its checkpoint.
constexpr absl::Duration kSaving = absl::Minutes(30);
// Loading LibTorch from a cold disk can take longer than a tight supervision.timeout_seconds.
constexpr absl::Duration kStartUp = absl::Seconds(20);

}  // namespace

std::string Crew::Member::name() const {
  return telemetry::WorkerName(status.role(), status.index());
}

void Crew::Member::Hear(const v1::HeartbeatRequest& beat) {
  heard = SteadyNow();
  status.set_address(beat.address());
  status.set_metrics_address(beat.metrics_address());
  status.set_waiting_for(beat.waiting_for());
  if (beat.report().error().empty()) return;
  error = beat.report().error();
  failed_at = heard;
}

Crew::Crew(const v1::ExperimentSpec& spec, std::string experiment, std::string coordinator,
           RunDirectory run, spdlog::logger& log)
    : timeout_(absl::Seconds(spec.supervision().timeout_seconds())),
      max_restarts_(spec.supervision().max_restarts()),
      experiment_(std::move(experiment)),
      coordinator_(std::move(coordinator)),
      run_(std::move(run)),
      log_(log) {
  for (const auto& [role, count] : {std::pair{v1::ROLE_REPLAY, spec.replay().shards()},
                                    {v1::ROLE_LEARNER, spec.learners().count()},
                                    {v1::ROLE_ACTOR, spec.actors().count()},
                                    {v1::ROLE_EVALUATOR, 1}}) {
    for (int index = 0; index < count; ++index) {
      v1::WorkerStatus& status = members_.emplace_back().status;
      status.set_role(role);
      status.set_index(index);
    }
  }
}

absl::Status Crew::Launch(Member& member) {
  v1::WorkerStatus& status = member.status;
  DW_ASSIGN_OR_RETURN(
      member.process,
      ChildProcess::Start(
          {SiblingProgram("dreamweir-" + telemetry::RoleName(status.role())), "--coordinator",
           coordinator_, "--experiment", experiment_, "--index", absl::StrCat(status.index())},
          run_.log(member.name())));
  status.set_pid(member.process->pid());
  status.clear_address();
  status.clear_metrics_address();
  status.set_waiting_for("start-up");
  member.heard = SteadyNow() + std::max(kStartUp - timeout_, absl::ZeroDuration());
  member.error.clear();
  member.failed_at = absl::InfinitePast();
  return absl::OkStatus();
}

std::string Crew::Obituary(Member& member) const {
  if (!member.error.empty()) return absl::StrCat(member.name(), " failed: ", member.error);
  const ChildProcess::Ending& ending = member.process.value().Poll().value();
  return absl::StrCat(member.name(), " ",
                      ending.code == 0 ? "was stopped from outside" : ending.description, "; see ",
                      run_.log(member.name()).string());
}

absl::Status Crew::Replace(Member& member, const std::string& cause) {
  v1::WorkerStatus& status = member.status;
  member.process.reset();
  if (status.role() != v1::ROLE_ACTOR && status.role() != v1::ROLE_EVALUATOR) {
    return absl::AbortedError(cause);
  }
  if (status.restarts() >= max_restarts_) {
    return absl::AbortedError(
        absl::StrCat(cause, " (supervision.max_restarts, ", max_restarts_, ", is used up)"));
  }
  log_.warn("restarting, because {}", cause);
  status.set_restarts(status.restarts() + 1);
  status.set_restart_cause(cause);
  return Launch(member);
}

absl::Status Crew::Supervise() {
  const absl::Time now = SteadyNow();
  // While this process was itself held up, it could hear nobody.
  const absl::Duration deaf = now - std::exchange(supervised_at_, now);
  std::vector<Member*> dead;
  for (Member& member : members_) {
    if (!member.process) DW_RETURN_IF_ERROR(Launch(member));
    if (deaf > timeout_ / 2) member.heard = std::max(member.heard, now);
    if (member.process->Poll() || !member.error.empty()) {
      dead.push_back(&member);
    } else if (now - member.heard > timeout_) {
      DW_RETURN_IF_ERROR(Replace(
          member, absl::StrCat(member.name(), " was silent for ", absl::FormatDuration(timeout_))));
    }
  }
  // One death brings others. The first is that of one that had no time to report, or reported
  // first.
  std::ranges::stable_sort(dead, {}, &Member::failed_at);
  for (Member* member : dead) {
    // One that has reported is left a moment to write the same to its log.
    if (!member->process->Poll() && now - member->failed_at < kGrace) break;
    DW_RETURN_IF_ERROR(Replace(*member, Obituary(*member)));
  }
  return absl::OkStatus();
}

bool Crew::Dismiss() {
  const bool first_call = !dismissed_at_;
  if (first_call) dismissed_at_ = SteadyNow();
  bool gone = true;
  for (Member& member : members_) {
    if (!member.process || member.process->Poll()) continue;
    gone = false;
    if (first_call) member.process->Signal(SIGTERM);
    const bool saving =
        member.status.role() == v1::ROLE_LEARNER && SteadyNow() - member.heard < timeout_;
    if (SteadyNow() - *dismissed_at_ > (saving ? kSaving : kGrace)) {
      if (member.error.empty())
        member.error =
            absl::StrCat("it was killed, for it had not exited ",
                         FormatSeconds(absl::ToDoubleSeconds(SteadyNow() - *dismissed_at_)),
                         " after it was told to");
      log_.warn("killing {}, which did not exit", member.name());
      member.process->Signal(SIGKILL);
    }
  }
  return gone;
}

absl::StatusOr<Crew::Member*> Crew::Find(const v1::WorkerId& id) {
  for (Member& member : members_) {
    const v1::WorkerStatus& status = member.status;
    if (status.role() == id.role() && status.index() == id.index() && status.pid() == id.pid()) {
      return &member;
    }
  }
  return absl::NotFoundError(absl::StrCat("process ", id.pid(), " is not ",
                                          telemetry::WorkerName(id.role(), id.index()), " of ",
                                          experiment_));
}

int Crew::restarts() const {
  int total = 0;
  for (const Member& member : members_) total += member.status.restarts();
  return total;
}

}  // namespace dreamweir::coordinator
