#pragma once

#include <future>
#include <string>

#include "common/agents/trainer.h"
#include "common/config/schema/parts.h"
#include "common/run/checkpoints.h"
#include "common/worker/worker.h"
#include "services/learner/batches/queue_batch_splitter.h"
#include "services/learner/hooks/dream_video_writer.h"
#include "services/learner/rate_limiter/dream_ratio_sync.h"
#include "services/learner/rate_limiter/rate_limiter.h"
#include "services/learner/weights/publisher.h"
#include "services/learner/weights/resume.h"

namespace dreamweir::learner {

// What the first rank does for all: it paces, deals, publishes weights, reports and checkpoints.
class Leader {
 public:
  // `start` has the counters of the checkpoint that `trainer` holds.
  static absl::StatusOr<std::unique_ptr<Leader>> Make(Worker& worker,
                                                      const agents::Trainer& trainer,
                                                      const ResumePoint& start,
                                                      const CheckpointKeeper& keeper);

  RateLimiter& limiter() { return limiter_; }
  std::vector<grpc::Service*> services();

  // The key of `stop` that has been reached, or "". It stays so, although an actor's last steps may
  // come later and make another update due.
  const std::string& ReachedLimit();
  // How far it is towards the nearest limit of steps or updates, from 0 to 1.
  double BudgetSpent() const;

  void CountUpdate(const Tensors& metrics);

  // Publishes and reports, as far as either is due. Fails if training has diverged, or if a new
  // run's first checkpoint could not be written. For a later one, that is a warning.
  absl::Status Attend();

  // For `deterministic`.
  bool IsEvaluated() const {
    return !has_evaluator_ || worker_.roster().evaluated_updates() == model_updates_;
  }
  void ReleaseActor();

  bool CheckpointIsDue();
  // Copies the state, and writes it on another thread.
  void BeginCheckpoint();

  // Writes a checkpoint, hands the model to the evaluator, and reports the end.
  absl::Status Finish();

 private:
  Leader(Worker& worker, const agents::Trainer& trainer, const ResumePoint& start,
         const CheckpointKeeper& keeper, int64_t stored_rows,
         std::optional<rpc::Peer<v1::PacingService>> real_loop);

  // Nothing if a value is not finite. Training has then failed.
  std::optional<Weights> Snapshot(const Tensors& tensors);
  void Publish(v1::Topic topic, const Tensors& tensors);
  void ShowMetrics();
  // The real ones.
  int64_t EnvSteps() const;
  // A dream's model is held back until it is pretrained, or its training is over.
  void PublishPolicy(bool is_last = false);
  void PublishModel();
  void Film();
  // Changes whenever an evaluation is due.
  int64_t EvaluationPeriod() const;
  absl::Status Report(bool with_metrics, const std::string& finished = "");
  // Fails if most updates of this start were skipped.
  absl::Status CheckLearned() const;
  absl::Status CollectCheckpoint();
  // Empties the sums.
  std::map<std::string, double> TakeMeans();

  Worker& worker_;
  const config::Loop& loop_ = worker_.loop();
  const v1::ExperimentSpec& spec_ = worker_.spec();
  const bool has_real_actors_ = worker_.experiment().actors().count() > 0;
  const bool has_evaluator_ = config::HasEvaluator(worker_.experiment());
  const agents::Trainer& trainer_;
  const CheckpointKeeper& keeper_;
  int64_t updates_;
  RateLimiter limiter_;
  std::optional<QueueBatchSplitter> splitter_;  // With a queue.
  std::unique_ptr<DreamRatioSync> ratio_sync_;  // Between a dream and real actors.
  Publisher publisher_;

  Every publish_{absl::Seconds(spec_.learners().publish_every_seconds())};
  int64_t policy_updates_ = -1;  // Behind what was published last.
  int64_t model_updates_ = -1;
  int64_t evaluation_period_ = EvaluationPeriod();
  DreamVideoWriter video_writer_{worker_};
  int64_t video_period_ = -1;

  Every report_{absl::Milliseconds(100)};
  Every report_metrics_{absl::Seconds(2)};
  Tensors sums_;
  int64_t summed_ = 0;
  int64_t skipped_in_a_row_ = 0;

  Every checkpoint_{absl::Seconds(spec_.checkpoint().every_seconds())};
  bool has_checkpoint_;
  std::string reached_limit_;
  absl::Status diverged_;
  prometheus::Counter& update_counter_ =
      worker_.metrics().Counter("learner_updates_total", "Updates made.");
  prometheus::Counter& skipped_counter_ = worker_.metrics().Counter(
      "learner_skipped_updates_total", "Updates whose gradients were not finite.");
  prometheus::Counter& failed_checkpoint_counter_ = worker_.metrics().Counter(
      "learner_failed_checkpoints_total", "Checkpoints that could not be written in time.");
  prometheus::Counter& replayed_counter_ = worker_.metrics().Counter(
      "learner_replayed_steps_total", "Steps that were trained on, over all ranks.");
  prometheus::Counter& collected_counter_ = worker_.metrics().Counter(
      "learner_collected_steps_total", "Steps of its actors that replay has acknowledged.");
  const int64_t first_steps_ = limiter_.env_steps();
  std::future<absl::Status> writing_;
  absl::Time written_by_ = absl::InfiniteFuture();  // After this, it is overdue.
};

}  // namespace dreamweir::learner
