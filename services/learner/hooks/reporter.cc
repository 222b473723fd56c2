#include "services/learner/hooks/reporter.h"

#include <spdlog/spdlog.h>

namespace dreamweir::learner {

absl::Status Reporter::OnStart(const Progress& progress) {
  counted_updates_ = progress.updates;
  counted_steps_ = progress.steps;
  return absl::OkStatus();
}

absl::Status Reporter::AfterUpdate(const Progress& progress) {
  Count(progress);
  if (period_.Due() || progress.stats.updates > 0) Report(progress);
  return absl::OkStatus();
}

absl::Status Reporter::OnFinish(const Progress& progress) {
  Count(progress);
  Report(progress);
  return absl::OkStatus();
}

void Reporter::Count(const Progress& progress) {
  const v1::LearnersSpec& learners = loop_.spec.learners();
  const auto updates = static_cast<double>(progress.updates - counted_updates_);
  updates_.Increment(updates);
  replayed_steps_.Increment(updates * learners.batch_size() * learners.sequence_length());
  collected_steps_.Increment(static_cast<double>(progress.steps - counted_steps_));
  counted_updates_ = progress.updates;
  counted_steps_ = progress.steps;
  if (progress.stats.skipped == 0) return;
  skipped_updates_.Increment(static_cast<double>(progress.stats.skipped));
  spdlog::warn("skipped {} of {} updates: their gradients were not finite", progress.stats.skipped,
               progress.stats.updates);
}

void Reporter::Report(const Progress& progress) {
  v1::Report report;
  report.set_finished(progress.stop_reason);
  v1::LearnerProgress& told = *report.mutable_progress();
  if (loop_.step_source == config::StepSource::kDream) {
    told.set_dream_steps(progress.steps);
  } else {
    told.set_env_steps(progress.steps);
  }
  if (loop_.trainee != config::Trainee::kAgent) told.set_model_updates(progress.updates);
  if (loop_.counts_run_updates) told.set_updates(progress.updates);
  for (const auto& [name, mean] : progress.stats.means) {
    (*told.mutable_metrics())[loop_.metric_prefix + name] = mean;
    context_.metrics()
        .Gauge("learner_statistic", "Losses and the like, as recent means.", {{"name", name}})
        .Set(mean);
  }
  context_.Report(report);
}

}  // namespace dreamweir::learner
