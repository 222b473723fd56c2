#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/base/pinned_directory.h"
#include "common/config/checks/annealing.h"
#include "common/config/resources/memory.h"
#include "services/coordinator/experiments/run_stats.h"
#include "services/coordinator/experiments/run_storage.h"
#include "services/coordinator/experiments/run_uploads.h"
#include "services/coordinator/supervision/stall.h"
#include "services/coordinator/supervision/worker_supervisor.h"

namespace dreamweir::coordinator {

// Holds what all experiments need to know of their coordinator.
struct CoordinatorContext {
  std::string address;  // Workers call this address.
  std::string metrics_address;
  bool secure = false;
  bool serves_one_run = false;  // If set, its standard error already goes to that run's log.
  bool is_local = true;         // Its launcher starts workers as child processes.
  RunStorage storage;
  std::function<std::unique_ptr<Launcher>(const v1::StoredExperiment&, const RunDirectory&)>
      make_launcher;
  // Refuses an experiment that cannot be made into pods. It is null except on Kubernetes.
  std::function<absl::Status(const v1::ExperimentSpec&, const config::EnvFacts&)> check;
};

// Manages one start of an experiment, from locking its directory to writing its last summary. Once
// it is open, its files are written on other threads. It is not thread-safe.
class Experiment {
 public:
  // Locks the run directory, and resumes the run in it if there is one. If `stored` was running, it
  // takes over that run's workers instead. An error leaves the run as it was.
  static absl::StatusOr<std::unique_ptr<Experiment>> Open(v1::StoredExperiment stored,
                                                          const CoordinatorContext& context);

  // Supervises the workers and checks the stop conditions. Call it often until the experiment has
  // ended, from the thread that may start child processes.
  void Tick();

  void Stop();
  // Ends the run as failed if `status` is an error. Only the first error is kept.
  void FailUnlessOk(const absl::Status& status);
  // Returns the spec with the request's numbers of actors, if they are valid. Resize applies it.
  absl::StatusOr<v1::ExperimentSpec> Scaled(const v1::ScaleRequest& request) const;
  void Resize(const v1::ExperimentSpec& spec);

  v1::ExperimentStatus status() const;
  // Returns what the database should hold, if more than counters has changed since the last call.
  std::optional<v1::StoredExperiment> TakeChange();

  absl::StatusOr<v1::RegisterResponse> Register(const v1::RegisterRequest& request);
  absl::StatusOr<v1::HeartbeatResponse> Heartbeat(const v1::HeartbeatRequest& request);
  absl::StatusOr<v1::FindWorkersResponse> FindWorkers(const v1::FindWorkersRequest& request);
  absl::StatusOr<v1::RendezvousResponse> Rendezvous(const v1::RendezvousRequest& request);

 private:
  // This is longer than a worker waits for a lost peer, since that worker's error says more.
  static constexpr int kStalledTimeouts = 10;

  Experiment(v1::StoredExperiment stored, PinnedDirectory directory, Descriptor lock,
             const CoordinatorContext& context);

  absl::Status Begin();
  void WarnOfLimits();
  void WarnOfAnnealing();
  void CheckStopConditions();
  // Returns the first rank of the agent's learners or, without an agent, of the model's.
  const WorkerSlot& lead_learner() const;
  void OnReport(const WorkerSlot& slot, const v1::Report& report);
  void TakeSpaces(const v1::Spaces& spaces);
  void UpdateRoster();
  // Tells the workers to exit. Only the first `reason` is kept.
  void End(const std::string& reason);
  void SetDirective(v1::Directive directive);
  void Warn(const std::string& text);
  void FollowDirectory();
  void WatchWrites();
  void WatchUploads();
  void BoundLastEvaluation();
  // Decides the run's final state, and queues the writing of its last summary.
  void Finalize();
  // Puts the final state in the status, once the writes have finished or been given up.
  void Close();

  v1::StoredExperiment stored_;
  v1::ExperimentSpec& spec_ = *stored_.mutable_spec();
  v1::ExperimentStatus& status_ = *stored_.mutable_status();
  const std::shared_ptr<const PinnedDirectory> directory_;
  const RunDirectory run_{directory_->path()};
  Descriptor lock_;
  const CoordinatorContext& context_;
  const absl::Duration timeout_ = absl::Seconds(spec_.supervision().timeout_seconds());
  // Each kind of file has its own queue, so that a blocked write does not hold up the others.
  WriteQueue state_writes_{"the run's summary or settings", directory_};
  WriteQueue spaces_writes_{"the run's spaces", directory_};  // A failure here fails the run.
  WriteQueue metric_writes_{"the run's metrics", directory_};
  WriteQueue log_writes_{"the coordinator's log", directory_};
  const std::shared_ptr<spdlog::logger> blocking_log_;
  std::shared_ptr<spdlog::logger> log_;
  RunStats stats_;
  WorkerSupervisor supervisor_;
  std::vector<config::AnnealingEnd> annealing_ends_ =
      config::AnnealingEndsOf(spec_);  // These have not been warned of yet.
  const int earlier_restarts_ = status_.restarts();
  const int earlier_preemptions_ = status_.preemptions();
  std::optional<RunUploads> uploads_;
  absl::Time warned_of_uploads_ = absl::InfinitePast();
  std::map<std::string, std::string> rendezvous_;
  v1::Directive directive_ = std::max(v1::DIRECTIVE_RUN, stored_.run().directive());
  v1::Roster roster_;
  bool changed_ = true;
  Every summary_{absl::Seconds(2)};
  StallWatch stall_{kStalledTimeouts * timeout_};
  std::optional<double> finished_at_;  // The learners finished at these wall_seconds.
  std::optional<v1::State> ending_;    // Finalize sets it.
};

}  // namespace dreamweir::coordinator
