#include "tools/cli/sweep/runs.h"

#include <ranges>

#include "common/run/summary.h"

namespace dreamweir::cli {
namespace {

constexpr absl::Duration kPoll = absl::Milliseconds(500);
constexpr absl::Duration kLongestOutage = absl::Minutes(10);

bool IsLive(const SweepRuns::Run& run) { return !HasEnded(run.status); }

// The factory of dreamweir.sweep lies in the sweep's directory, which may have moved.
bool OnlyMovesFiles(const std::string& change) { return change.starts_with("env.pickle="); }

}  // namespace

Connection::Outcome SweepRuns::Continue(const SweepRecord::Earlier& earlier,
                                        const std::stop_token& stop) const {
  const auto& [id, changes] = earlier;
  const RunDirectory here(absolute(record_.directory() / Path(id).filename()));
  const bool is_here = here.CheckHoldsRun().ok();
  Connection::Outcome status = connection_.Status(id, stop);
  if (status.ok() && !record_.Owns(*status)) status = absl::NotFoundError(id);
  if (absl::IsNotFound(status.status()) && is_here) {
    status = ReadSummary(here);
    if (status.ok() && record_.Owns(*status) && status->state() == v1::STATE_SUCCEEDED &&
        changes.empty())
      return status;
    return InvalidArgument("the coordinator does not have it; go on with dreamweir train ",
                           here.root().string(), ", or delete that directory to start anew");
  }
  if (!status.ok() ||
      (changes.empty() && (!HasEnded(*status) || status->state() == v1::STATE_SUCCEEDED)))
    return status;
  status = connection_.Resume(id, changes, stop);
  const auto untried = std::ranges::find_if_not(changes, OnlyMovesFiles);
  if (!status.ok() || !HasEnded(*status) || untried == changes.end()) return status;
  return absl::AlreadyExistsError(
      absl::StrCat(id, " has finished without ", *untried, "; choose another --sweep-dir"));
}

Connection::Outcome SweepRuns::Start(const Run& run, const std::stop_token& stop) const {
  if (run.earlier) {
    Connection::Outcome status = Continue(*run.earlier, stop);
    if (!absl::IsNotFound(status.status())) return status;
  }
  DW_ASSIGN_OR_RETURN(
      const SharedEncoder encoder,
      EncoderToStart(run.plan.experiment, config_, {.pickle = encoder_pickle_, .stop = stop}));
  // It is not interrupted, or a run might start that the sweep does not know of.
  return connection_.Submit(run.plan.experiment.spec, record_.RequestId(run.plan), {},
                            encoder.get(), run.plan.label);
}

absl::Status SweepRuns::RunAll(const std::stop_token& stop, absl::FunctionRef<bool()> is_lost) {
  Every refresh(kPoll);
  for (Run& run : runs_) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    const Connection::Outcome started = Start(run, stop);
    if (absl::IsCancelled(started.status()) || absl::IsUnavailable(started.status()))
      return started.status();
    if (absl::IsAlreadyExists(started.status())) return InvalidArgument(started.status().message());
    if (started.ok()) {
      run.status = *started;
      DW_RETURN_IF_ERROR(record_.Add(run.plan, run.status.id()));
    } else {
      const v1::ExperimentSpec& spec = run.plan.experiment.spec;
      run.status.set_id(run.earlier ? run.earlier->id : spec.name() + "-" + run.plan.label);
      run.status.set_seed(spec.seed());
      run.status.set_state(v1::STATE_FAILED);
      run.status.set_error(started.status().message());
    }
    if (refresh.Due()) Refresh(stop).IgnoreError();  // The next call meets a lasting error again.
  }
  return AwaitEnds(stop, is_lost);
}

absl::Status SweepRuns::StopAll(absl::FunctionRef<bool()> is_lost) {
  display_.Say("Saving checkpoints and stopping; Ctrl-C again to stop waiting");
  for (const Run& run : runs_ | std::views::reverse) {
    if (!IsLive(run)) continue;
    v1::StopRequest request;
    request.set_id(run.status.id());
    DW_RETURN_IF_ERROR(connection_.peer().CallOnce(&Connection::Stub::Stop, request, {}).status());
  }
  return AwaitEnds({}, is_lost);
}

absl::Status SweepRuns::AwaitEnds(const std::stop_token& stop, absl::FunctionRef<bool()> is_lost) {
  for (absl::Time heard = SteadyNow();;) {
    absl::Status status = Refresh(stop);
    if (status.ok()) heard = SteadyNow();
    if (status.ok() && std::ranges::none_of(runs_, IsLive)) return status;
    if (!status.ok() &&
        (!absl::IsUnavailable(status) || is_lost() || SteadyNow() - heard > kLongestOutage))
      return status;
    if (!SleepFor(kPoll, stop)) return absl::CancelledError("interrupted");
  }
}

absl::Status SweepRuns::Refresh(const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(const v1::ListResponse list, connection_.List(stop));
  std::map<std::string, const v1::ExperimentStatus*> by_id;
  for (const v1::ExperimentStatus& status : list.experiments()) by_id[status.id()] = &status;
  for (Run& run : runs_) {
    if (!IsLive(run)) continue;
    if (by_id.contains(run.status.id())) {
      run.status = *by_id[run.status.id()];
      continue;
    }
    run.status.set_state(v1::STATE_FAILED);
    run.status.set_error("it was deleted");
    run.status.clear_run_dir();
  }
  display_.Show(Statuses(), runs_.size());
  return absl::OkStatus();
}

v1::ListResponse SweepRuns::Statuses() const {
  v1::ListResponse list;
  for (const Run& run : runs_) {
    if (!run.status.id().empty()) *list.add_experiments() = run.status;
  }
  return list;
}

}  // namespace dreamweir::cli
