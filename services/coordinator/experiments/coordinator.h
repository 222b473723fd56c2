#pragma once

#include <absl/synchronization/mutex.h>

#include <limits>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/resources/memory.h"
#include "common/formats/encoder_file.h"
#include "services/coordinator/experiments/caller.h"
#include "services/coordinator/experiments/runner.h"

namespace dreamweir::coordinator {

// Holds all experiments by id, whether queued, running or ended. It is thread-safe, and no call
// blocks other calls while it waits for a file, the database or an experiment.
class Coordinator {
 public:
  struct Options {
    Path directory;  // It holds a directory for each run, or is the run's with serves_one_run.
    int most_running = 0;  // There is no limit if this is 0.
    // The running experiments may take this many bytes together. Further ones wait.
    double memory = std::numeric_limits<double>::infinity();
    // If set, a stopped coordinator leaves its experiments running for the next one to take over.
    bool hands_over = false;
  };

  // `context` must outlive it.
  Coordinator(const CoordinatorContext& context, Store store, Options options)
      : context_(context), store_writer_(std::move(store)), options_(std::move(options)) {}

  // Reads the database, and takes over what was running. Until then, calls return Unavailable.
  absl::Status Open();

  // Supervises the experiments until `stop`. Unless it hands them over, it then stops them and
  // waits for their end. It calls `pulse` often, to show that it is alive.
  void Run(const std::stop_token& stop, absl::FunctionRef<void()> pulse);

  // These two may start an environment to see its spaces, which takes a while. If the experiment
  // names an encoder, and neither the client nor the run has brought it, it is exported here.
  absl::StatusOr<v1::ExperimentStatus> Submit(const v1::SubmitRequest& request,
                                              const Caller& caller,
                                              SharedEncoder encoder = nullptr);
  absl::StatusOr<v1::ExperimentStatus> Resume(const std::string& id,
                                              const std::vector<std::string>& overrides,
                                              const Caller& caller);
  absl::StatusOr<v1::ExperimentStatus> Stop(const std::string& id);
  absl::StatusOr<v1::ExperimentStatus> Scale(const v1::ScaleRequest& request);
  absl::Status Delete(const std::string& id);
  absl::StatusOr<v1::ExperimentStatus> Status(const std::string& id);
  std::vector<v1::ExperimentStatus> List() const;
  // Returns whether the run's directory here has all its files. If not, they are in object storage.
  bool HasFilesOf(const v1::ExperimentStatus& status) const;

  // Calls `method` on the running experiment of the worker that sent `request`.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Forward(absl::StatusOr<Response> (Experiment::*method)(const Request&),
                                   const Request& request) {
    absl::StatusOr<Response> response;
    DW_ASSIGN_OR_RETURN(const auto runner, FindLive(request.worker().experiment()));
    DW_RETURN_IF_ERROR(runner->With([&](Experiment& experiment) {
      return (response = (experiment.*method)(request)).status();
    }));
    return response;
  }

 private:
  struct Entry {
    v1::StoredExperiment stored;
    std::shared_ptr<Runner> live;
    double memory = 0;  // It needs this many bytes. It is 0 once the experiment has ended.
  };
  // While a Claim exists, no other call changes or starts the experiment with its id.
  class Claim;

  absl::StatusOr<Entry*> Find(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Entry> Copy(const std::string& id) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<std::shared_ptr<Runner>> FindLive(const std::string& id) const;
  v1::ExperimentStatus StatusOf(const Entry& entry) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  Path DirectoryOf(const std::string& id) const;
  // Finds out whether an earlier coordinator's experiment still runs, and in which directory.
  void Recover(v1::StoredExperiment& stored);
  // Resolves a spec by calling `resolve` with a check that records the environment's spaces.
  absl::StatusOr<v1::StoredExperiment> Prepare(
      absl::FunctionRef<absl::StatusOr<v1::ExperimentSpec>(const config::ExtraCheck&)> resolve,
      const Caller& caller, config::EnvFacts& env) const;
  // In a cluster, a user's code runs only in the experiment's own pods, away from the admin's
  // token.
  bool MayRunCodeOf(const Caller& caller) const { return caller.is_admin() || !context_.check; }
  absl::StatusOr<std::string> NewId(const std::string& name, const std::string& label);
  // Queues the experiment, and starts it if there is room. A refusal changes nothing.
  absl::StatusOr<v1::ExperimentStatus> Enter(v1::StoredExperiment stored,
                                             const SharedEncoder& encoder, Claim& claim);
  // Collects the results of ended experiments, and starts the queued ones that there is room for.
  void Dispatch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  double MemoryInUse() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  int FirstFreeGpu(const v1::ExperimentSpec& spec) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Does one round of Run. Returns false once there is nothing left to do.
  bool Tick(bool closing);

  const CoordinatorContext& context_;
  StoreWriter store_writer_;
  const Options options_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> running_ ABSL_GUARDED_BY(mutex_);
  std::map<int64_t, std::string> waiting_ ABSL_GUARDED_BY(mutex_);  // The keys are tickets.
  int64_t last_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<std::string> claimed_ ABSL_GUARDED_BY(mutex_);
  bool loaded_ ABSL_GUARDED_BY(mutex_) = false;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace dreamweir::coordinator
