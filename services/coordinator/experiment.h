#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/data/space.h"
#include "common/telemetry/metrics.h"
#include "services/coordinator/crew.h"
#include "services/coordinator/record.h"

namespace dreamweir::coordinator {

// What experiments share of their coordinator.
struct Host {
  std::string address;
  telemetry::Metrics metrics;
  bool serves_one_run = false;  // Then its standard error is that run's log already.
  bool by_hand = false;         // The launcher is manual.
};

// One start of an experiment, from taking its directory to its last summary. Not thread-safe.
class Experiment {
 public:
  // Takes the run directory, and resumes the run in it if there is one. `spec` must be resolved. An
  // error leaves that run as it was.
  static absl::StatusOr<std::unique_ptr<Experiment>> Open(const std::string& id,
                                                          const v1::ExperimentSpec& spec,
                                                          const Spaces& spaces,
                                                          const RunDirectory& run, Host& host);

  // Moves it along. Call it often, from the thread that may start children, until it has ended.
  void Tick();

  void Stop();

  v1::ExperimentStatus status() const;

  absl::StatusOr<v1::RegisterResponse> Register(const v1::RegisterRequest& request);
  absl::StatusOr<v1::HeartbeatResponse> Heartbeat(const v1::HeartbeatRequest& request);
  absl::StatusOr<v1::FindWorkersResponse> FindWorkers(const v1::FindWorkersRequest& request);
  absl::StatusOr<v1::RendezvousResponse> Rendezvous(const v1::RendezvousRequest& request);

 private:
  Experiment(const v1::ExperimentSpec& spec, Spaces spaces, v1::ExperimentStatus status,
             Descriptor lock, Host& host);

  absl::Status Begin();
  void Steer();
  // The first rank of the agent's learners; without an agent, of the model's.
  const Member& chief() const;
  // The first reason and the first failure count.
  void End(const std::string& reason);
  void FailUnlessOk(const absl::Status& status);
  void Warn(const std::string& warning);
  void Conclude();
  void ShowMetrics();

  const v1::ExperimentSpec spec_;
  const Spaces spaces_;
  v1::ExperimentStatus status_;
  const RunDirectory run_;
  Descriptor lock_;
  Host& host_;
  std::shared_ptr<spdlog::logger> log_;
  Record record_;
  Crew crew_;
  const int earlier_restarts_ = status_.restarts();
  std::map<std::string, std::string> rendezvous_;
  v1::Directive directive_ = v1::DIRECTIVE_RUN;
  Every summary_{absl::Seconds(2)};
};

}  // namespace dreamweir::coordinator
