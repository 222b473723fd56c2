#include "services/learner/leader.h"

#include <spdlog/spdlog.h>

#include "common/config/parts.h"
#include "common/data/checkpoints.h"
#include "services/learner/batch_feed.h"

namespace dreamweir::learner {
namespace {

constexpr int64_t kMostSkippedInARow = 50;
constexpr int64_t kOfflineEvaluationPeriod = 1000;

int64_t PretrainUpdates(const config::Loop& loop) {
  return loop.trains_model && !loop.spec.dream().frozen() ? loop.spec.dream().pretrain_updates()
                                                          : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Leader>> Leader::Make(clients::Worker& worker,
                                                     const agents::Trainer& trainer,
                                                     const Start& start) {
  DW_ASSIGN_OR_RETURN(clients::Shards shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(const v1::DescribeResponse stored,
                      clients::AddUp(shards, worker.loop().table(), worker.exit()));
  std::optional<rpc::Peer<v1::PacingService>> real_loop;
  if (worker.loop().dreamed && worker.experiment().actors().count() > 0) {
    DW_ASSIGN_OR_RETURN(auto pacers,
                        worker.Connect<v1::PacingService>(v1::ROLE_LEARNER, /*dream=*/true));
    real_loop = std::move(pacers[0]);
  }
  std::unique_ptr<Leader> leader(
      new Leader(worker, trainer, start, stored.rows(), std::move(real_loop)));
  if (worker.spec().replay().selector() != "queue") return leader;

  const v1::LearnersSpec& learners = worker.spec().learners();
  v1::ReserveRequest share;
  share.set_table(worker.loop().table());
  *share.mutable_window() = WindowOf(trainer);
  share.set_count(learners.batch_size() / learners.count());
  leader->dealer_.emplace(std::move(shards), share, learners.count(), leader->pacer_,
                          worker.exit());
  return leader;
}

Leader::Leader(clients::Worker& worker, const agents::Trainer& trainer, const Start& start,
               int64_t stored_rows, std::optional<rpc::Peer<v1::PacingService>> real_loop)
    : worker_(worker),
      trainer_(trainer),
      updates_(start.updates),
      pacer_(spec_, loop_.dreamed ? start.dream_steps : start.env_steps, stored_rows,
             PretrainUpdates(loop_) - updates_),
      coupling_(real_loop ? std::make_unique<Coupling>(*std::move(real_loop), pacer_,
                                                       spec_.dream().ratio(), start.env_steps)
                          : nullptr) {
  if (loop_.trains_model) {
    pacer_.FollowDream(spec_.dream().ratio(), trainer_.rows_per_sequence() *
                                                  spec_.actors().count() * spec_.actors().envs());
  }
  PublishPolicy();
  // If memory or the disk will not do for these, that should show now and not hours later.
  PublishModel();
  BeginCheckpoint();
}

std::vector<grpc::Service*> Leader::services() {
  if (dealer_) return {&pacer_, &publisher_, &*dealer_};
  return {&pacer_, &publisher_};
}

Weights Leader::Snapshot(const Tensors& tensors) const {
  return {.arrays = nn::ToArrays(tensors),
          .updates = updates_,
          .env_steps = EnvSteps(),
          .dream_steps = loop_.dreamed ? pacer_.env_steps() : 0};
}

int64_t Leader::EnvSteps() const {
  if (!loop_.dreamed) return pacer_.env_steps();
  return coupling_ == nullptr ? 0 : coupling_->env_steps();
}

std::string Leader::ReachedLimit() const {
  if (spec_.stop().has_updates() && updates_ >= spec_.stop().updates()) return "updates";
  if (!pacer_.Exhausted()) return "";
  const bool dreamed_enough = loop_.dreamed && spec_.stop().has_dream_steps() &&
                              pacer_.env_steps() >= spec_.stop().dream_steps();
  return dreamed_enough ? "dream_steps" : "env_steps";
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
  if (coupling_ != nullptr) DW_RETURN_IF_ERROR(coupling_->status());
  if (updates_ > policy_updates_ && publish_.Due()) PublishPolicy();
  if (loop_.trains_model) Film();
  const int64_t period = EvaluationPeriod();
  if (std::exchange(evaluation_period_, period) < period) PublishModel();
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    DW_RETURN_IF_ERROR(writing_.get());
  }
  return report_.Due() ? Report(report_metrics_.Due()) : absl::OkStatus();
}

int64_t Leader::EvaluationPeriod() const {
  const v1::EvaluationSpec& spec = spec_.evaluation();
  const int64_t by_updates = spec.has_every_updates() ? updates_ / spec.every_updates()
                             : has_real_actors_       ? 0
                                                      : updates_ / kOfflineEvaluationPeriod;
  return EnvSteps() / spec.every_env_steps() + by_updates;
}

void Leader::PublishPolicy(bool is_last) {
  const bool has_readers =
      loop_.trains_model ? config::HasAgent(worker_.experiment()) : spec_.actors().count() > 0;
  if (!has_readers || (updates_ < PretrainUpdates(loop_) && !is_last)) return;
  if (std::exchange(policy_updates_, updates_) == updates_) return;
  publisher_.Publish(v1::TOPIC_POLICY, Snapshot(trainer_.policy_weights()));
}

void Leader::Film() {
  const int64_t every = spec_.dream().video_every_updates();
  const bool is_trained = updates_ >= every || spec_.dream().frozen();
  if (every == 0 || !is_trained || updates_ / every == video_period_ || filmer_.busy()) return;
  video_period_ = updates_ / every;
  filmer_.Start(Snapshot(trainer_.model_weights()));
}

void Leader::PublishModel() {
  if (loop_.trains_model || std::exchange(model_updates_, updates_) == updates_) return;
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
  loop_.dreamed ? progress.set_dream_steps(pacer_.env_steps())
                : progress.set_env_steps(pacer_.env_steps());
  if (loop_.trains_model) progress.set_model_updates(updates_);
  if (!loop_.trains_model || !config::HasAgent(worker_.experiment()))
    progress.set_updates(updates_);
  if (with_metrics && summed_ > 0) {
    for (const auto& [name, mean] : TakeMeans()) {
      (*progress.mutable_metrics())[loop_.trains_model ? "dream/" + name : name] = mean;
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

bool Leader::CheckpointIsDue() {
  const bool is_frozen = loop_.trains_model && spec_.dream().frozen();
  return !writing_.valid() && (!is_frozen || has_real_actors_) && checkpoint_.Due();
}

void Leader::BeginCheckpoint() {
  writing_ = std::async(std::launch::async, [this, state = Snapshot(trainer_.state())] {
    DW_RETURN_IF_ERROR(
        WriteCheckpoint(StoreOf(loop_, worker_.run()), state, spec_.checkpoint().keep()));
    spdlog::info("saved a checkpoint at {} steps and {} updates", state.env_steps, state.updates);
    return absl::OkStatus();
  });
}

absl::Status Leader::Finish() {
  if (writing_.valid()) DW_RETURN_IF_ERROR(writing_.get());
  BeginCheckpoint();
  DW_RETURN_IF_ERROR(writing_.get());
  if (!worker_.exit().stop_requested()) {
    if (loop_.trains_model) PublishPolicy(/*is_last=*/true);
    PublishModel();
  }
  const std::string limit = ReachedLimit();
  return Report(/*with_metrics=*/true, limit.empty() ? "requested" : limit);
}

}  // namespace dreamweir::learner
