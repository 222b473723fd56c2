#include "services/learner/leader.h"

#include <spdlog/spdlog.h>

#include "common/config/schema/parts.h"
#include "common/nn/core/streams.h"
#include "services/learner/batches/batch_feed.h"

namespace dreamweir::learner {
namespace {

constexpr int64_t kMostSkippedInARow = 50;
constexpr int64_t kOfflineEvaluationPeriod = 1000;

int64_t PretrainUpdates(const config::Loop& loop) {
  return loop.trains_model && !loop.spec.dream().frozen() ? loop.spec.dream().pretrain_updates()
                                                          : 0;
}

// The real steps that earn no dreams.
int64_t UnearnedSteps(const v1::ExperimentSpec& spec) {
  if (!spec.dream().has_prefill_worth()) return 0;
  return std::max<int64_t>(0, spec.replay().prefill() - spec.dream().prefill_worth());
}

double ValueOf(const Tensor& scalar) {
  nn::AwaitRanks(scalar.device());
  return scalar.item<double>();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Leader>> Leader::Make(Worker& worker, const agents::Trainer& trainer,
                                                     const ResumePoint& start,
                                                     const CheckpointKeeper& keeper) {
  DW_ASSIGN_OR_RETURN(replay::Shards shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(const v1::DescribeResponse stored,
                      replay::DescribeTable(shards, worker.loop().table(), worker.exit()));
  std::optional<rpc::Peer<v1::PacingService>> real_loop;
  if (worker.loop().dreamed && worker.experiment().actors().count() > 0) {
    DW_ASSIGN_OR_RETURN(auto limiters,
                        worker.Connect<v1::PacingService>(v1::ROLE_LEARNER, /*dream=*/true));
    real_loop = std::move(limiters[0]);
  }
  std::unique_ptr<Leader> leader(
      new Leader(worker, trainer, start, keeper, stored.rows(), std::move(real_loop)));
  if (worker.spec().replay().selector() != "queue") return leader;

  const v1::LearnersSpec& learners = worker.spec().learners();
  v1::ReserveRequest share;
  share.set_table(worker.loop().table());
  *share.mutable_window() = WindowOf(trainer);
  share.set_count(learners.batch_size() / learners.count());
  leader->splitter_.emplace(std::move(shards), share, learners.count(), leader->limiter_,
                            worker.exit());
  return leader;
}

Leader::Leader(Worker& worker, const agents::Trainer& trainer, const ResumePoint& start,
               const CheckpointKeeper& keeper, int64_t stored_rows,
               std::optional<rpc::Peer<v1::PacingService>> real_loop)
    : worker_(worker),
      trainer_(trainer),
      keeper_(keeper),
      updates_(start.updates),
      limiter_(spec_, loop_.dreamed ? start.dream_steps : start.env_steps, stored_rows,
               PretrainUpdates(loop_) - updates_),
      ratio_sync_(real_loop
                      ? std::make_unique<DreamRatioSync>(*std::move(real_loop), limiter_,
                                                         spec_.dream().ratio(), start.env_steps)
                      : nullptr),
      has_checkpoint_(start.resumed) {
  if (loop_.trains_model) {
    limiter_.FollowDream(spec_.dream().ratio(), trainer_.rows_per_sequence() *
                                                    spec_.actors().count() * spec_.actors().envs());
    limiter_.ShiftDream(UnearnedSteps(spec_), spec_.dream().final_phase(),
                        updates_ - PretrainUpdates(loop_));
  }
  PublishPolicy();
  // If memory or the disk will not do for these, that should show now and not hours later.
  PublishModel();
  BeginCheckpoint();
}

std::vector<grpc::Service*> Leader::services() {
  if (splitter_) return {&limiter_, &publisher_, &*splitter_};
  return {&limiter_, &publisher_};
}

void Leader::Publish(v1::Topic topic, const Tensors& tensors) {
  if (std::optional<Weights> weights = Snapshot(tensors))
    publisher_.Publish(topic, *std::move(weights));
}

std::optional<Weights> Leader::Snapshot(const Tensors& tensors) {
  Arrays arrays = nn::ToArrays(tensors);
  for (const auto& [name, array] : arrays) {
    if (!FindNonFinite(array)) continue;
    diverged_.Update(absl::OutOfRangeError(
        absl::StrCat("training diverged: ", name, " is not finite after ", updates_, " updates")));
    return std::nullopt;
  }
  return Weights{.arrays = std::move(arrays),
                 .updates = updates_,
                 .env_steps = EnvSteps(),
                 .dream_steps = loop_.dreamed ? limiter_.env_steps() : 0};
}

int64_t Leader::EnvSteps() const {
  if (!loop_.dreamed) return limiter_.env_steps();
  return ratio_sync_ == nullptr ? 0 : ratio_sync_->env_steps();
}

double Leader::BudgetSpent() const {
  const auto share = [](int64_t done, int64_t limit) {
    return limit <= 0 ? 0 : std::min(1.0, static_cast<double>(done) / static_cast<double>(limit));
  };
  double spent = std::max(share(updates_, spec_.stop().updates()),
                          share(limiter_.env_steps(), spec_.stop().env_steps()));
  if (const v1::ExperimentSpec& whole = worker_.experiment();
      ratio_sync_ != nullptr && whole.stop().has_env_steps()) {
    const v1::DreamSpec& dream = whole.dream();
    const int64_t earned = whole.stop().env_steps() - UnearnedSteps(whole) + dream.final_phase();
    spent = std::max(spent, std::isinf(dream.ratio())
                                ? share(EnvSteps(), whole.stop().env_steps())
                                : share(limiter_.env_steps(),
                                        std::llround(dream.ratio() * static_cast<double>(earned))));
  }
  return spent;
}

const std::string& Leader::ReachedLimit() {
  if (!reached_limit_.empty()) return reached_limit_;
  if (spec_.stop().has_updates() && updates_ >= spec_.stop().updates()) {
    reached_limit_ = "updates";
  } else if (limiter_.Exhausted()) {
    const bool dreamed_enough = loop_.dreamed && spec_.stop().has_dream_steps() &&
                                limiter_.env_steps() >= spec_.stop().dream_steps();
    reached_limit_ = dreamed_enough ? "dream_steps" : "env_steps";
  }
  return reached_limit_;
}

void Leader::CountUpdate(const Tensors& metrics) {
  ++updates_;
  ++summed_;
  update_counter_.Increment();
  replayed_counter_.Increment(1.0 * spec_.learners().batch_size() *
                              spec_.learners().sequence_length());
  limiter_.CountUpdate();
  for (const auto& [name, value] : metrics) {
    Tensor& sum = sums_[name];
    sum = sum.defined() ? sum + value : value;
  }
}

absl::Status Leader::Attend() {
  if (ratio_sync_ != nullptr) DW_RETURN_IF_ERROR(ratio_sync_->status());
  if (updates_ > policy_updates_ && !limiter_.lock_step() && publish_.Due()) PublishPolicy();
  if (loop_.trains_model) Film();
  const int64_t period = EvaluationPeriod();
  if (std::exchange(evaluation_period_, period) < period) PublishModel();
  DW_RETURN_IF_ERROR(CollectCheckpoint());
  DW_RETURN_IF_ERROR(diverged_);
  return report_.Due() ? Report(report_metrics_.Due()) : absl::OkStatus();
}

absl::Status Leader::CollectCheckpoint() {
  if (!writing_.valid()) return absl::OkStatus();
  if (writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    if (SteadyNow() < written_by_) return absl::OkStatus();
    written_by_ = absl::InfiniteFuture();
    failed_checkpoint_counter_.Increment();
    worker_.Warn("the writing of a checkpoint is blocked, and there is no newer one until it ends");
    return absl::OkStatus();
  }
  absl::Status written = writing_.get();
  const bool is_first = !std::exchange(has_checkpoint_, true);
  if (written.ok() || is_first || absl::IsAborted(written)) return written;
  failed_checkpoint_counter_.Increment();
  worker_.Warn(absl::StrCat("no checkpoint this time: ", written.message()));
  return absl::OkStatus();
}

absl::Status Leader::CheckLearned() const {
  const double recent = sums_.contains("skipped") ? ValueOf(sums_.at("skipped")) : 0;
  const double skipped = skipped_counter_.Value() + recent;
  if (skipped <= update_counter_.Value() / 2) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(
      "training diverged: ", std::llround(skipped), " of ", std::llround(update_counter_.Value()),
      " updates were skipped, since their gradients were not finite. Are the rewards, the "
      "observations or the learning rate too large?"));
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
  Publish(v1::TOPIC_POLICY, trainer_.policy_weights());
}

void Leader::ReleaseActor() {
  PublishPolicy();
  limiter_.Release(updates_);
}

void Leader::ShowMetrics() {
  collected_counter_.Increment(static_cast<double>(limiter_.env_steps() - first_steps_) -
                               collected_counter_.Value());
  worker_.metrics()
      .Gauge("learner_weight_version",
             "The updates behind the weights that it last sent to actors.")
      .Set(static_cast<double>(std::max<int64_t>(0, policy_updates_)));
}

void Leader::Film() {
  const int64_t every = spec_.dream().video_every_updates();
  const bool is_trained = updates_ >= every || spec_.dream().frozen();
  if (every == 0 || !is_trained || updates_ / every == video_period_ || video_writer_.busy())
    return;
  video_period_ = updates_ / every;
  if (std::optional<Weights> model = Snapshot(trainer_.model_weights()))
    video_writer_.Start(*std::move(model));
}

void Leader::PublishModel() {
  if (loop_.trains_model || !has_evaluator_ || std::exchange(model_updates_, updates_) == updates_)
    return;
  Publish(v1::TOPIC_EVALUATION, trainer_.model_weights());
}

std::map<std::string, double> Leader::TakeMeans() {
  std::map<std::string, double> means;
  for (const auto& [name, sum] : sums_) means[name] = ValueOf(sum) / static_cast<double>(summed_);
  if (const double skipped = means["skipped"]; skipped > 0) {
    spdlog::warn("skipped {:.0f}% of {} updates: their gradients were not finite", 100 * skipped,
                 summed_);
  }
  skipped_counter_.Increment(std::round(means["skipped"] * static_cast<double>(summed_)));
  skipped_in_a_row_ = means["skipped"] == 1 ? skipped_in_a_row_ + summed_ : 0;
  sums_.clear();
  summed_ = 0;
  return means;
}

absl::Status Leader::Report(bool with_metrics, const std::string& finished) {
  ShowMetrics();
  if (const v1::Roster roster = worker_.roster(); roster.version() != 0)
    limiter_.SetActors(loop_.dreamed ? roster.dream_actors() : roster.actors());
  v1::Report report;
  report.set_finished(finished);
  v1::LearnerProgress& progress = *report.mutable_progress();
  loop_.dreamed ? progress.set_dream_steps(limiter_.env_steps())
                : progress.set_env_steps(limiter_.env_steps());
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
  return absl::OutOfRangeError(absl::StrCat("training diverged: the gradients of ",
                                            skipped_in_a_row_,
                                            " updates in a row were not finite"));
}

bool Leader::CheckpointIsDue() {
  const bool is_frozen = loop_.trains_model && spec_.dream().frozen();
  return !writing_.valid() && (!is_frozen || has_real_actors_) && checkpoint_.Due();
}

void Leader::BeginCheckpoint() {
  std::optional<Weights> snapshot = Snapshot(trainer_.state());
  if (!snapshot) return;
  int64_t bytes = 0;
  for (const auto& [name, array] : snapshot->arrays) bytes += array.type().bytes();
  written_by_ = SteadyNow() + worker_.ExpectWritesOf(bytes);
  writing_ = std::async(std::launch::async, [this, state = *std::move(snapshot)] {
    DW_RETURN_IF_ERROR(keeper_.Write(state, spec_.checkpoint().keep()));
    spdlog::info("saved a checkpoint at {} steps and {} updates", state.env_steps, state.updates);
    return absl::OkStatus();
  });
}

absl::Status Leader::Finish() {
  // No checkpoint then, or a resume would find the budget spent, and succeed.
  DW_RETURN_IF_ERROR(CheckLearned());
  if (writing_.valid()) writing_.get().IgnoreError();  // The next one takes its place.
  BeginCheckpoint();
  DW_RETURN_IF_ERROR(diverged_);
  DW_RETURN_IF_ERROR(writing_.get());
  if (!worker_.exit().stop_requested()) {
    if (loop_.trains_model) PublishPolicy(/*is_last=*/true);
    PublishModel();
  }
  const std::string& limit = ReachedLimit();
  return Report(/*with_metrics=*/true, limit.empty() ? "requested" : limit);
}

}  // namespace dreamweir::learner
