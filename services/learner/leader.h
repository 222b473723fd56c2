#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/agents/trainer.h"
#include "common/run/checkpoints.h"
#include "common/worker/worker.h"
#include "services/learner/batches/queue_batch_splitter.h"
#include "services/learner/hooks/checkpointer.h"
#include "services/learner/hooks/publishing.h"
#include "services/learner/rate_limiter/dream_ratio_sync.h"
#include "services/learner/rate_limiter/rate_limiter.h"
#include "services/learner/weights/publisher.h"
#include "services/learner/weights/resume.h"

namespace dreamweir::learner {

// Wires up what the first rank does for all: the services that actors and ranks call, and the hooks
// that follow each update.
class Leader {
 public:
  // `start` has the counters of the checkpoint that `trainer` holds. The references must outlive
  // it.
  static absl::StatusOr<std::unique_ptr<Leader>> Make(Worker& worker,
                                                      const agents::Trainer& trainer,
                                                      const ResumePoint& start,
                                                      const CheckpointKeeper& keeper);

  RateLimiter& limiter() { return limiter_; }
  // Returns null unless replay is a queue.
  QueueBatchSplitter* splitter() { return splitter_ ? &*splitter_ : nullptr; }
  std::vector<grpc::Service*> services();

  // Returns the key of `stop` that has been reached, or "". The answer then stays, although an
  // actor's last steps may come later and make another update due.
  const std::string& ReachedLimit();
  // Returns how far the loop is towards its nearest limit of steps or updates, from 0 to 1.
  double BudgetSpent() const;

  void CountUpdate(const Tensors& metrics);
  // Runs the hooks, after an update or a wait for one. An error ends the training.
  absl::Status RunHooks();
  // Runs the hooks for the last time, which leaves a checkpoint and reports the end.
  absl::Status Finish();

  bool CheckpointIsDue() { return checkpointer_->IsDue(); }
  absl::Status BeginCheckpoint() { return checkpointer_->Begin(progress()); }

  // With `deterministic`, the actor gets its turn and the newest weights only from ReleaseActor,
  // and only once the evaluator has scored what it was sent.
  bool IsEvaluated() const;
  absl::Status ReleaseActor();

 private:
  Leader(Worker& worker, const agents::Trainer& trainer, const ResumePoint& start,
         int64_t stored_rows);

  absl::Status ConnectLoops(const agents::Trainer& trainer, const ResumePoint& start);
  void AddHooks(const agents::Trainer& trainer, const CheckpointKeeper& keeper, bool resumed);
  template <typename Made, typename... Arguments>
  Made* AddHook(Arguments&&... arguments);

  Progress progress() const;
  // Reads the sums of the metrics from the device, and empties them.
  UpdateStats TakeStats();

  Worker& worker_;
  const config::LoopPlan& loop_ = worker_.loop();
  int64_t updates_;
  std::string reached_limit_;
  Tensors metric_sums_;
  int64_t summed_updates_ = 0;
  Every stats_period_{absl::Seconds(2)};

  RateLimiter limiter_;
  std::optional<QueueBatchSplitter> splitter_;  // Only a queue has one.
  std::optional<DreamRatioSync> ratio_sync_;    // Only a loop that follows the real one has one.
  Publisher publisher_;

  const std::unique_ptr<HookContext> context_;
  std::vector<std::unique_ptr<Hook>> hooks_;
  // These point into hooks_. The publishers are null if nobody subscribes to them.
  Checkpointer* checkpointer_ = nullptr;
  PolicyPublisher* policy_publisher_ = nullptr;
  EvaluationPublisher* evaluation_publisher_ = nullptr;
};

}  // namespace dreamweir::learner
