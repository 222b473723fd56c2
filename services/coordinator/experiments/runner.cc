#include "services/coordinator/experiments/runner.h"

#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/run/summary.h"

namespace dreamweir::coordinator {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(50);
constexpr absl::Duration kLongestUse = absl::Seconds(10);

}  // namespace

Runner::Runner(v1::StoredExperiment stored, const CoordinatorContext& context,
               StoreWriter& store_writer)
    : context_(context),
      store_writer_(store_writer),
      status_(stored.status()),
      thread_(
          [this, stored = std::move(stored)](const std::stop_token& stop) { Run(stored, stop); }) {}

absl::Status Runner::AwaitOpening(absl::Duration patience) const {
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return opening_.has_value(); }, {}, patience);
  return opening_.value_or(absl::OkStatus());
}

absl::Status Runner::With(absl::FunctionRef<absl::Status(Experiment&)> use) {
  std::unique_ptr<Experiment> experiment;
  {
    const LockWhen lock(
        mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return idle_ != nullptr || result_; }, {},
        kLongestUse);
    if (result_) return absl::FailedPreconditionError(status_.id() + " is not running");
    if (idle_ == nullptr) return absl::UnavailableError(status_.id() + " is held up by its files");
    experiment = std::move(idle_);
  }
  absl::Status status = CatchExceptions([&] { return use(*experiment); });
  std::optional<v1::StoredExperiment> changed = experiment->TakeChange();
  if (changed) store_writer_.SaveSoon(*changed);
  if (changed && HasEnded(changed->status())) {
    experiment = nullptr;
    End(*std::move(changed), absl::OkStatus());
    return status;
  }
  const absl::MutexLock lock(mutex_);
  idle_ = std::move(experiment);
  return status;
}

absl::Status Runner::StopForGood(absl::Duration patience) {
  Stop();
  absl::Status recorded = With([](Experiment& experiment) {
    experiment.Stop();
    return absl::OkStatus();
  });
  if (recorded.ok()) recorded = store_writer_.SavePending();
  if (recorded.ok()) return recorded;
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return result_.has_value(); }, {}, patience);
  return result_ ? absl::OkStatus() : recorded;
}

v1::ExperimentStatus Runner::status() const {
  const absl::MutexLock lock(mutex_);
  return status_;
}

void Runner::Publish(const Experiment& experiment) {
  v1::ExperimentStatus status = experiment.status();
  // The end is shown with the result, since whoever sees it may at once resume or delete the run.
  if (HasEnded(status)) return;
  const absl::MutexLock lock(mutex_);
  status_ = std::move(status);
}

std::optional<v1::StoredExperiment> Runner::result() const {
  const absl::MutexLock lock(mutex_);
  return result_;
}

void Runner::End(v1::StoredExperiment result, const absl::Status& opening) {
  const absl::MutexLock lock(mutex_);
  opening_ = opening;
  status_ = result.status();
  result_ = std::move(result);
}

absl::StatusOr<std::unique_ptr<Experiment>> Runner::Open(const v1::StoredExperiment& stored) {
  DW_ASSIGN_OR_RETURN(auto experiment, Experiment::Open(stored, context_));
  // Without this save, the next coordinator would find it queued, and start it again regardless.
  if (!stored.has_run())
    experiment->FailUnlessOk(store_writer_.Save(experiment->TakeChange().value()));
  return experiment;
}

void Runner::Run(const v1::StoredExperiment& stored, const std::stop_token& stop) {
  auto opened = CatchExceptions([&] { return Open(stored); });
  if (!opened.ok()) {
    const absl::Status cause(opened.status().code(), WithRealPaths(opened.status().message()));
    spdlog::error("{}: {}", stored.status().id(), cause.message());
    v1::StoredExperiment failed = stored;
    failed.mutable_status()->set_state(v1::STATE_FAILED);
    failed.mutable_status()->set_error(cause.message());
    failed.mutable_status()->set_failure_time(absl::ToUnixSeconds(absl::Now()));
    failed.clear_ticket();
    failed.clear_run();
    store_writer_.SaveSoon(failed);
    return End(std::move(failed), cause);
  }
  Publish(**opened);
  {
    const absl::MutexLock lock(mutex_);
    idle_ = *std::move(opened);
    opening_ = absl::OkStatus();
  }
  const auto tick = [&](Experiment& experiment) {
    if (must_stop_) experiment.Stop();
    experiment.FailUnlessOk(CatchExceptions([&] {
      experiment.Tick();
      return absl::OkStatus();
    }));
    Publish(experiment);
    return absl::OkStatus();
  };
  do {
    With(tick).IgnoreError();
  } while (!result() && SleepFor(kTick, stop));
}

}  // namespace dreamweir::coordinator
