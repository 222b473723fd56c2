#include "services/learner/leader.h"

#include <spdlog/spdlog.h>

#include "common/data/checkpoints.h"
#include "services/learner/batch_feed.h"

namespace dreamweir::learner {
namespace {

constexpr int64_t kMostSkippedInARow = 50;
constexpr int64_t kOfflineEvaluationPeriod = 1000;

}  // namespace

absl::StatusOr<std::unique_ptr<Leader>> Leader::Make(clients::Worker& worker,
                                                     const agents::Trainer& trainer,
                                                     const Start& start) {
  DW_ASSIGN_OR_RETURN(clients::Shards shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(const v1::DescribeResponse stored,
                      clients::AddUp(shards, clients::kRealTable, worker.exit()));
  std::unique_ptr<Leader> leader(new Leader(worker, trainer, start, stored.rows()));
  if (worker.spec().replay().selector() != "queue") return leader;

  const v1::LearnersSpec& learners = worker.spec().learners();
  v1::ReserveRequest share;
  share.set_table(clients::kRealTable);
  *share.mutable_window() = WindowOf(trainer);
  share.set_count(learners.batch_size() / learners.count());
  leader->dealer_.emplace(std::move(shards), share, learners.count(), leader->pacer_,
                          worker.exit());
  return leader;
}

Leader::Leader(clients::Worker& worker, const agents::Trainer& trainer, const Start& start,
               int64_t stored_rows)
    : worker_(worker),
      trainer_(trainer),
      updates_(start.updates),
      pacer_(spec_, start.env_steps, stored_rows) {
  publisher_.Publish(v1::TOPIC_POLICY, Snapshot(trainer_.policy_weights()));
  // If memory or the disk will not do for these, that should show now and not hours later.
  PublishModel();
  BeginCheckpoint();
}

std::vector<grpc::Service*> Leader::services() {
  if (dealer_) return {&pacer_, &publisher_, &*dealer_};
  return {&pacer_, &publisher_};
}

Weights Leader::Snapshot(const Tensors& tensors) const {
  return {nn::ToArrays(tensors), updates_, pacer_.env_steps()};
}

std::string Leader::ReachedLimit() const {
  if (spec_.stop().has_updates() && updates_ >= spec_.stop().updates()) return "updates";
  return pacer_.Exhausted() ? "env_steps" : "";
}

void Leader::CountUpdate(const Tensors& metrics) {
  ++updates_;
  ++summed_;
  pacer_.CountUpdate();
  for (const auto& [name, value] : metrics) {
    Tensor& sum = sums_[name];
    sum = sum.defined() ? sum + value : value;
  }
}

absl::Status Leader::Attend() {
  if (spec_.actors().count() > 0 && updates_ > policy_updates_ && publish_.Due()) {
    policy_updates_ = updates_;
    publisher_.Publish(v1::TOPIC_POLICY, Snapshot(trainer_.policy_weights()));
  }
  const int64_t period = EvaluationPeriod();
  if (std::exchange(evaluation_period_, period) < period) PublishModel();
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    DW_RETURN_IF_ERROR(writing_.get());
  }
  return report_.Due() ? Report(report_metrics_.Due()) : absl::OkStatus();
}

int64_t Leader::EvaluationPeriod() const {
  const v1::EvaluationSpec& spec = spec_.evaluation();
  const int64_t by_updates = spec.has_every_updates()      ? updates_ / spec.every_updates()
                             : spec_.actors().count() == 0 ? updates_ / kOfflineEvaluationPeriod
                                                           : 0;
  return pacer_.env_steps() / spec.every_env_steps() + by_updates;
}

void Leader::PublishModel() {
  if (std::exchange(model_updates_, updates_) == updates_) return;
  publisher_.Publish(v1::TOPIC_EVALUATION, Snapshot(trainer_.model_weights()));
}

std::map<std::string, double> Leader::TakeMeans() {
  std::map<std::string, double> means;
  for (const auto& [name, sum] : sums_)
    means[name] = sum.item<double>() / static_cast<double>(summed_);
  if (const double skipped = means["skipped"]; skipped > 0) {
    spdlog::warn("skipped {:.0f}% of {} updates: their gradients were not finite", 100 * skipped,
                 summed_);
  }
  skipped_in_a_row_ = means["skipped"] == 1 ? skipped_in_a_row_ + summed_ : 0;
  sums_.clear();
  summed_ = 0;
  return means;
}

absl::Status Leader::Report(bool with_metrics, const std::string& finished) {
  v1::Report report;
  report.set_finished(finished);
  v1::LearnerProgress& progress = *report.mutable_progress();
  progress.set_env_steps(pacer_.env_steps());
  progress.set_updates(updates_);
  if (with_metrics && summed_ > 0) {
    for (const auto& [name, mean] : TakeMeans()) {
      (*progress.mutable_metrics())[name] = mean;
      worker_.metrics()
          .Gauge("learner_statistic", "Losses and the like, as recent means.", {{"name", name}})
          .Set(mean);
    }
  }
  worker_.Report(report);
  if (skipped_in_a_row_ < kMostSkippedInARow) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("training diverged: the gradients of ", skipped_in_a_row_,
                                          " updates in a row were not finite"));
}

bool Leader::CheckpointIsDue() { return !writing_.valid() && checkpoint_.Due(); }

void Leader::BeginCheckpoint() {
  writing_ = std::async(std::launch::async, [this, state = Snapshot(trainer_.state())] {
    DW_RETURN_IF_ERROR(WriteCheckpoint(worker_.run(), state, spec_.checkpoint().keep()));
    spdlog::info("saved a checkpoint at {} steps and {} updates", state.env_steps, state.updates);
    return absl::OkStatus();
  });
}

absl::Status Leader::Finish() {
  if (writing_.valid()) DW_RETURN_IF_ERROR(writing_.get());
  BeginCheckpoint();
  DW_RETURN_IF_ERROR(writing_.get());
  if (!worker_.exit().stop_requested()) PublishModel();
  const std::string limit = ReachedLimit();
  return Report(/*with_metrics=*/true, limit.empty() ? "requested" : limit);
}

}  // namespace dreamweir::learner
