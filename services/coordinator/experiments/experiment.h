#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/base/pinned_directory.h"
#include "common/config/checks/annealing.h"
#include "services/coordinator/experiments/run_stats.h"
#include "services/coordinator/supervision/stall.h"
#include "services/coordinator/supervision/worker_supervisor.h"

namespace dreamweir::coordinator {

// What experiments share of their coordinator.
struct CoordinatorContext {
  std::string address;  // For workers to call.
  std::string metrics_address;
  bool secure = false;
  bool serves_one_run = false;  // Then its standard error is that run's log already.
  bool is_local = true;         // Its launcher is.
  std::function<std::unique_ptr<Launcher>(const v1::ExperimentSpec&, const v1::ExperimentStatus&,
                                          const RunDirectory&)>
      make_launcher;
  // Only on Kubernetes: refuses what cannot be made into pods.
  std::function<absl::Status(const v1::ExperimentSpec&)> check;
};

// One start of an experiment, from taking its directory to its last summary. Once it is open, its
// files are written on other threads. Not thread-safe.
class Experiment {
 public:
  // Takes the run directory, and resumes the run in it if there is one. If `stored` was running, it
  // takes its workers over instead. An error leaves the run as it was.
  static absl::StatusOr<std::unique_ptr<Experiment>> Open(v1::StoredExperiment stored,
                                                          const CoordinatorContext& context);

  // Moves it along. Call it often, from the thread that may start children, until it has ended.
  void Tick();

  void Stop();
  // The first failure counts, and ends the run.
  void FailUnlessOk(const absl::Status& status);
  // Returns the experiment with the request's counts, if it can have them. Resize takes it on.
  absl::StatusOr<v1::ExperimentSpec> Scaled(const v1::ScaleRequest& request) const;
  void Resize(const v1::ExperimentSpec& spec);

  v1::ExperimentStatus status() const;
  // What the database should hold, if that has changed in more than figures since the last call.
  std::optional<v1::StoredExperiment> TakeChange();

  absl::StatusOr<v1::RegisterResponse> Register(const v1::RegisterRequest& request);
  absl::StatusOr<v1::HeartbeatResponse> Heartbeat(const v1::HeartbeatRequest& request);
  absl::StatusOr<v1::FindWorkersResponse> FindWorkers(const v1::FindWorkersRequest& request);
  absl::StatusOr<v1::RendezvousResponse> Rendezvous(const v1::RendezvousRequest& request);

 private:
  // Longer than a worker waits for a lost peer, whose failure tells more.
  static constexpr int kStalledTimeouts = 10;

  Experiment(v1::StoredExperiment stored, PinnedDirectory directory, Descriptor lock,
             const CoordinatorContext& context);

  absl::Status Begin();
  void WarnOfLimits();
  void WarnOfAnnealing();
  void CheckStopConditions();
  // The first rank of the agent's learners; without an agent, of the model's.
  const WorkerSlot& lead_learner() const;
  void OnReport(const WorkerSlot& slot, const v1::Report& report);
  void TakeSpaces(const v1::Spaces& spaces);
  void UpdateRoster();
  // The first reason counts.
  void End(const std::string& reason);
  void SetDirective(v1::Directive directive);
  void Warn(const std::string& text);
  void FollowDirectory();
  void WatchWrites();
  void BoundLastEvaluation();
  // Settles how the run has ended, and has that written.
  void Finalize();
  // Shows the end, once it has been written or the writes have been given up.
  void Close();

  v1::StoredExperiment stored_;
  v1::ExperimentSpec& spec_ = *stored_.mutable_spec();
  v1::ExperimentStatus& status_ = *stored_.mutable_status();
  const std::shared_ptr<const PinnedDirectory> directory_;
  const RunDirectory run_{directory_->path()};
  Descriptor lock_;
  const CoordinatorContext& context_;
  const absl::Duration timeout_ = absl::Seconds(spec_.supervision().timeout_seconds());
  // A file that blocks holds up only those of its own queue.
  WriteQueue state_writes_{"the run's summary or settings", directory_};
  WriteQueue spaces_writes_{"the run's spaces", directory_};  // Its failure is the run's.
  WriteQueue metric_writes_{"the run's metrics", directory_};
  WriteQueue log_writes_{"the coordinator's log", directory_};
  const std::shared_ptr<spdlog::logger> blocking_log_;
  std::shared_ptr<spdlog::logger> log_;
  RunStats stats_;
  WorkerSupervisor supervisor_;
  std::vector<config::AnnealingEnd> annealing_ends_ =
      config::AnnealingEndsOf(spec_);  // Not yet told of.
  const int earlier_restarts_ = status_.restarts();
  std::map<std::string, std::string> rendezvous_;
  v1::Directive directive_ = std::max(v1::DIRECTIVE_RUN, stored_.run().directive());
  v1::Roster roster_;
  bool changed_ = true;
  Every summary_{absl::Seconds(2)};
  StallWatch stall_{kStalledTimeouts * timeout_};
  std::optional<double> finished_at_;  // When the learners had, in wall_seconds.
  std::optional<v1::State> ending_;    // From Conclude on.
};

}  // namespace dreamweir::coordinator
