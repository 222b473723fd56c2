#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "services/coordinator/experiments/experiment.h"
#include "services/coordinator/experiments/store_writer.h"

namespace dreamweir::coordinator {

// Opens one start of an experiment and ticks it on its own thread, so that a blocked experiment
// holds up no other. It keeps the database up to date. It is thread-safe.
class Runner {
 public:
  // `context` and `store_writer` must outlive it.
  Runner(v1::StoredExperiment stored, const CoordinatorContext& context, StoreWriter& store_writer);

  // Waits until the experiment is opened, and returns the outcome, or OK if `patience` runs out.
  absl::Status AwaitOpening(absl::Duration patience) const;
  // Calls `use` with exclusive access to the experiment. Returns Unavailable if that stays unopened
  // or busy for some seconds, and FailedPrecondition once it has ended.
  absl::Status With(absl::FunctionRef<absl::Status(Experiment&)> use);
  // Asks the experiment to stop, even if it is not open yet.
  void Stop() { must_stop_ = true; }
  // Does what Stop does, and returns OK once no later coordinator would restart the experiment:
  // either the database has the request, or the experiment has ended within `patience`.
  absl::Status StopForGood(absl::Duration patience);

  // These never wait for the experiment. status() is as of the last tick or call of Publish.
  v1::ExperimentStatus status() const;
  void Publish(const Experiment& experiment);
  // Returns the experiment's final record for the database, or nothing until it has ended.
  std::optional<v1::StoredExperiment> result() const;

 private:
  void Run(const v1::StoredExperiment& stored, const std::stop_token& stop);
  absl::StatusOr<std::unique_ptr<Experiment>> Open(const v1::StoredExperiment& stored);
  void End(v1::StoredExperiment result, const absl::Status& opening);

  const CoordinatorContext& context_;
  StoreWriter& store_writer_;
  std::atomic<bool> must_stop_ = false;

  mutable absl::Mutex mutex_;
  // It is null while With has it in use.
  std::unique_ptr<Experiment> idle_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Status> opening_ ABSL_GUARDED_BY(mutex_);
  v1::ExperimentStatus status_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::StoredExperiment> result_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;  // Workers that do not outlive the coordinator end with it.
};

}  // namespace dreamweir::coordinator
