#pragma once

#include <deque>
#include <set>
#include <string>

#include "common/base/waiting.h"
#include "common/base/write_queue.h"
#include "common/telemetry/episode_log.h"
#include "common/telemetry/scalar_log.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// Turns the workers' reports into the figures of a run's status, and into its metrics files.
class RunStats {
 public:
  // Continues from the figures in `status`, and keeps them up to date. It writes files through
  // `writes`. Both must outlive this object.
  RunStats(const v1::ExperimentSpec& spec, const RunDirectory& run, v1::ExperimentStatus& status,
           WriteQueue& writes);

  // Gives TensorBoard the settings as hyperparameters.
  void LogSettings(const v1::ExperimentSpec& spec);
  void Add(const v1::Report& report);
  // Writes the episodes that no line of episodes.jsonl or metrics.jsonl counts yet.
  void Finish();

  // Brings the time, the rates and the time left up to `now`. Time in a queue is not counted.
  void Advance(absl::Time now, bool is_queued = false);

  bool goal_met() const { return goal_met_; }
  // Returns whether the learner's newest weights have been evaluated.
  bool evaluated() const { return evaluated_updates_ == status_.updates(); }
  int64_t evaluated_updates() const { return evaluated_updates_; }
  // Restores the state that an earlier coordinator stored.
  void Restore(int64_t evaluated_updates, bool goal_met) {
    evaluated_updates_ = evaluated_updates;
    goal_met_ = goal_met;
  }

 private:
  struct Mark {
    absl::Time time;
    int64_t env_steps;
    int64_t updates;
    int64_t dream_steps;
  };

  void Add(const v1::LearnerProgress& progress);
  void Add(const v1::Evaluation& evaluation);
  void Write(telemetry::Scalars scalars);
  void Add(const v1::Episode& episode);
  void LogEpisodes();
  std::map<std::string, double> TakeEpisodeMetrics();
  void SummarizeTrainInfo();
  // Drops the numbers whose names came after many others, so that an environment which keeps
  // inventing names cannot flood the metrics.
  v1::InfoSummary WithKnownNames(v1::InfoSummary info);

  const v1::StopSpec stop_;
  v1::ExperimentStatus& status_;
  WriteQueue& writes_;
  const std::shared_ptr<telemetry::ScalarLog> log_;  // Only the queue's thread uses it.
  telemetry::EpisodeLog episode_log_;
  absl::Time start_;  // It is moved back by the time that earlier starts took.
  std::deque<Mark> marks_;
  std::deque<v1::Episode> episodes_, dreams_;
  std::deque<v1::Episode> info_window_;
  std::set<std::string> info_names_;
  int64_t evaluated_updates_ = -1;
  bool goal_met_ = false;
  bool has_new_episodes_ = false;  // No line of metrics.jsonl has them.
};

}  // namespace dreamweir::coordinator
