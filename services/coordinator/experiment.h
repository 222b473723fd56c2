#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/config/annealing.h"
#include "services/coordinator/crew.h"
#include "services/coordinator/record.h"

namespace dreamweir::coordinator {

// What experiments share of their coordinator.
struct Host {
  std::string address;  // For workers to call.
  std::string metrics_address;
  bool secure = false;
  bool serves_one_run = false;  // Then its standard error is that run's log already.
  bool is_local = true;         // Its launcher is.
  std::function<std::unique_ptr<Launcher>(const v1::ExperimentSpec&, const v1::ExperimentStatus&)>
      make_launcher;
  // Only on Kubernetes: refuses what cannot be made into pods.
  std::function<absl::Status(const v1::ExperimentSpec&)> check;
};

// One start of an experiment, from taking its directory to its last summary. Not thread-safe.
class Experiment {
 public:
  // Takes the run directory, and resumes the run in it if there is one. If `stored` was running, it
  // takes its workers over instead. An error leaves the run as it was.
  static absl::StatusOr<std::unique_ptr<Experiment>> Open(v1::StoredExperiment stored,
                                                          const Host& host);

  // Moves it along. Call it often, from the thread that may start children, until it has ended.
  void Tick();

  void Stop();
  absl::Status Scale(const v1::ScaleRequest& request);

  v1::ExperimentStatus status() const;
  // What the database should hold, if that has changed in more than figures since the last call.
  std::optional<v1::StoredExperiment> TakeChange();

  absl::StatusOr<v1::RegisterResponse> Register(const v1::RegisterRequest& request);
  absl::StatusOr<v1::HeartbeatResponse> Heartbeat(const v1::HeartbeatRequest& request);
  absl::StatusOr<v1::FindWorkersResponse> FindWorkers(const v1::FindWorkersRequest& request);
  absl::StatusOr<v1::RendezvousResponse> Rendezvous(const v1::RendezvousRequest& request);

 private:
  Experiment(v1::StoredExperiment stored, Descriptor lock, const Host& host);

  absl::Status Begin();
  void WarnOfLimits();
  void WarnOfAnnealing();
  void Steer();
  // The first rank of the agent's learners; without an agent, of the model's.
  const Member& chief() const;
  void Note(const Member& member, const v1::Report& report);
  absl::Status TakeSpaces(const v1::Spaces& spaces);
  void UpdateRoster();
  // The first reason and the first failure count.
  void End(const std::string& reason);
  void Direct(v1::Directive directive);
  void FailUnlessOk(const absl::Status& status);
  void Warn(const std::string& warning);
  void Conclude();

  v1::StoredExperiment stored_;
  v1::ExperimentSpec& spec_ = *stored_.mutable_spec();
  v1::ExperimentStatus& status_ = *stored_.mutable_status();
  const RunDirectory run_{status_.run_dir()};
  Descriptor lock_;
  const Host& host_;
  std::shared_ptr<spdlog::logger> log_;
  Record record_;
  Crew crew_;
  std::vector<config::Standstill> standstills_ = config::StandstillsOf(spec_);  // Not yet told of.
  const int earlier_restarts_ = status_.restarts();
  std::map<std::string, std::string> rendezvous_;
  v1::Directive directive_ = std::max(v1::DIRECTIVE_RUN, stored_.run().directive());
  v1::Roster roster_;
  bool changed_ = true;
  Every summary_{absl::Seconds(2)};
};

}  // namespace dreamweir::coordinator
