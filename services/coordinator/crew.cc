#include "services/coordinator/crew.h"

#include <algorithm>
#include <csignal>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/config/loops.h"
#include "common/config/parts.h"
#include "common/telemetry/summary.h"

namespace dreamweir::coordinator {
namespace {

// For a worker to exit that has no checkpoint to write.
constexpr absl::Duration kGrace = absl::Seconds(5);
// For a learner that is still heard from to end its update and write its checkpoint.
constexpr absl::Duration kSaving = absl::Minutes(30);

bool CanBeRestarted(const Member& member) {
  return member.status.role() == v1::ROLE_ACTOR || member.status.role() == v1::ROLE_EVALUATOR;
}

}  // namespace

std::string Member::name() const { return telemetry::NameOf(status); }

void Member::Hear(const v1::HeartbeatRequest& beat) {
  heard = SteadyNow();
  left = beat.last();
  started |= beat.report().has_progress();
  finished |= !beat.report().finished().empty();
  status.set_address(beat.address());
  status.set_metrics_address(beat.metrics_address());
  status.set_waiting_for(beat.waiting_for());
  if (!beat.report().device().empty()) status.set_device(beat.report().device());
  if (beat.report().error().empty()) return;
  error = beat.report().error();
  failed_at = heard;
}

Crew::Crew(const v1::ExperimentSpec& spec, std::unique_ptr<Launcher> launcher, spdlog::logger& log)
    : timeout_(absl::Seconds(spec.supervision().timeout_seconds())),
      join_timeout_(absl::Seconds(spec.supervision().join_seconds())),
      max_restarts_(spec.supervision().max_restarts()),
      launcher_(std::move(launcher)),
      log_(log) {
  const auto add = [&](v1::Role role, int count, bool dream) {
    for (int index = 0; index < count; ++index) {
      v1::WorkerStatus& status = members_.emplace_back().status;
      status.set_role(role);
      status.set_index(index);
      status.set_dream(dream);
    }
  };
  for (const config::Loop& loop : config::LoopsOf(spec)) {
    add(v1::ROLE_REPLAY, loop.spec.replay().shards(), loop.dreamed);
    add(v1::ROLE_LEARNER, loop.spec.learners().count(), loop.trains_model);
    add(v1::ROLE_ACTOR, loop.spec.actors().count(), loop.dreamed);
  }
  add(v1::ROLE_EVALUATOR, config::HasAgent(spec) ? 1 : 0, false);
  std::ranges::stable_sort(members_, {},
                           [](const Member& member) { return member.status.dream(); });
}

absl::Status Crew::Launch(Member& member) {
  member.heard = SteadyNow();
  DW_ASSIGN_OR_RETURN(const int pid, launcher_->Start(member));
  member.status.set_pid(pid);
  member.status.set_waiting_for(by_hand() ? "somebody to start it" : "start-up");
  return absl::OkStatus();
}

std::string Crew::Obituary(const Member& member) const {
  if (!member.error.empty()) return absl::StrCat(member.name(), " failed: ", member.error);
  return absl::StrCat(member.name(), " ", launcher_->Ending(member).value_or("was lost"));
}

absl::Status Crew::Replace(Member& member, const std::string& cause) {
  launcher_->Forget(member);
  member = {.status = member.status};
  v1::WorkerStatus& status = member.status;
  status.clear_pid();
  status.clear_address();
  status.clear_metrics_address();
  if (!CanBeRestarted(member)) return absl::AbortedError(cause);
  if (status.restarts() >= max_restarts_) {
    return absl::AbortedError(
        absl::StrCat(cause, " (supervision.max_restarts, ", max_restarts_, ", is used up)"));
  }
  log_.warn("{}, because {}", by_hand() ? "waiting for a replacement" : "restarting", cause);
  status.set_restarts(status.restarts() + 1);
  status.set_restart_cause(cause);
  return Launch(member);
}

absl::Status Crew::Supervise() {
  const absl::Time now = SteadyNow();
  const bool first_call = supervised_at_ == absl::InfiniteFuture();
  // While this process was itself held up, it could hear nobody.
  const absl::Duration deaf = now - std::exchange(supervised_at_, now);
  std::vector<Member*> dead;
  for (Member& member : members_) {
    if (first_call) DW_RETURN_IF_ERROR(Launch(member));
    if (deaf > timeout_ / 2) member.heard = std::max(member.heard, now);
    if (member.present() && (launcher_->Ending(member) || !member.error.empty())) {
      dead.push_back(&member);
    } else if (member.incarnation == 0 && now - member.heard > join_timeout_) {
      return absl::AbortedError(absl::StrCat(member.name(),
                                             " did not join within supervision.join_seconds, ",
                                             absl::FormatDuration(join_timeout_)));
    } else if (member.incarnation != 0 && now - member.heard > timeout_) {
      DW_RETURN_IF_ERROR(Replace(
          member, absl::StrCat(member.name(), " was silent for ", absl::FormatDuration(timeout_))));
    }
  }
  // One death brings others. The first is that of one that had no time to report, or reported
  // first.
  std::ranges::stable_sort(dead, {}, &Member::failed_at);
  for (Member* member : dead) {
    // One that has reported is left a moment to write the same to its log.
    if (!launcher_->Ending(*member) && now - member->failed_at < kGrace) break;
    DW_RETURN_IF_ERROR(Replace(*member, Obituary(*member)));
  }
  return absl::OkStatus();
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
    const bool saving =
        member.status.role() == v1::ROLE_LEARNER && !member.left && now - member.heard < timeout_;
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
  return gone;
}

absl::StatusOr<Member*> Crew::Admit(const v1::RegisterRequest& request) {
  const v1::WorkerId& id = request.worker();
  const std::string name = telemetry::NameOf(id);
  const auto count = std::ranges::count_if(members_, [&](const Member& member) {
    return member.status.role() == id.role() && member.status.dream() == id.dream();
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
  if (member->incarnation == id.incarnation()) return &*member;
  if (!by_hand() && member->status.pid() != id.pid()) {
    return absl::FailedPreconditionError(
        "this coordinator starts workers itself; for others, use serve --launcher manual");
  }
  if (dismissed_at_) return absl::FailedPreconditionError(id.experiment() + " is ending");
  if (supervised_at_ == absl::InfiniteFuture()) return absl::UnavailableError("it is starting");
  if (member->incarnation != 0) {
    // A live worker is heard several times a second.
    const absl::Duration silence = SteadyNow() - member->heard;
    if (request.waited_seconds() > absl::ToDoubleSeconds(silence) + 1) {
      return absl::FailedPreconditionError(
          absl::StrCat(name, " is running already, as process ", member->status.pid()));
    }
    // From now on it counts as lost, and the next Supervise deals with that.
    if (silence > kGrace && member->error.empty()) {
      member->error = "it fell silent, and another process asked for its place";
      member->left = true;
    }
    return absl::UnavailableError(name + " may still be running");
  }
  member->incarnation = id.incarnation();
  member->status.set_pid(id.pid());
  member->heard = SteadyNow();
  return &*member;
}

absl::StatusOr<Member*> Crew::Find(const v1::WorkerId& id) {
  const auto member = std::ranges::find(members_, id.incarnation(), &Member::incarnation);
  if (id.incarnation() != 0 && member != members_.end()) return &*member;
  return absl::NotFoundError(absl::StrCat("process ", id.pid(), " is not ", telemetry::NameOf(id),
                                          " of ", id.experiment()));
}

int Crew::restarts() const {
  int total = 0;
  for (const Member& member : members_) total += member.status.restarts();
  return total;
}

}  // namespace dreamweir::coordinator
