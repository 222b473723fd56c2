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

// Opens one start of an experiment and moves it along, on a thread of its own, so that nothing that
// holds it up holds up another. It keeps the ledger up to date. Thread-safe.
class Runner {
 public:
  // `host` and `ledger` must outlive it.
  Runner(v1::StoredExperiment stored, const CoordinatorContext& context, StoreWriter& store_writer);

  // Waits until the experiment has been opened, and returns how that went; OK after `patience`.
  absl::Status AwaitOpening(absl::Duration patience) const;
  // Gives `use` the experiment. Unavailable if that is not open yet, or stays busy for seconds.
  absl::Status With(absl::FunctionRef<absl::Status(Experiment&)> use);
  // Asks for the end, also of one that is not open yet.
  void Stop() { must_stop_ = true; }
  // The same, and returns OK once no later coordinator would revive it: the ledger has the request,
  // or else the experiment has ended within `patience`.
  absl::Status StopForGood(absl::Duration patience);

  // These never wait for the experiment. The first is at most one tick old, or as of Publish.
  v1::ExperimentStatus status() const;
  void Publish(const Experiment& experiment);
  // Returns what is to be stored of it, once it has ended.
  std::optional<v1::StoredExperiment> result() const;

 private:
  void Run(const v1::StoredExperiment& stored, const std::stop_token& stop);
  absl::StatusOr<std::unique_ptr<Experiment>> Open(const v1::StoredExperiment& stored);
  void End(v1::StoredExperiment result, const absl::Status& opening);

  const CoordinatorContext& context_;
  StoreWriter& store_writer_;
  std::atomic<bool> must_stop_ = false;

  mutable absl::Mutex mutex_;
  std::unique_ptr<Experiment> idle_ ABSL_GUARDED_BY(mutex_);  // Whoever uses it takes it out.
  std::optional<absl::Status> opening_ ABSL_GUARDED_BY(mutex_);
  v1::ExperimentStatus status_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::StoredExperiment> result_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;  // Workers that do not outlive the coordinator end with it.
};

}  // namespace dreamweir::coordinator
