#pragma once

#include <cstdint>

#include "common/agents/runtime/updater.h"
#include "common/base/watchdog.h"
#include "common/nn/distributed/collective.h"
#include "common/worker/worker.h"
#include "services/learner/batches/batch_feed.h"
#include "services/learner/leader.h"

namespace dreamweir::learner {

// Runs one rank's training loop.
class Learner {
 public:
  struct Parts {
    Worker& worker;
    nn::Collective& ranks;
    agents::Updater& updater;
    BatchFeed* feed;  // It is null for a frozen model, which is only served.
    Leader* leader;   // It is null on all ranks but the first.
    Watchdog& watchdog;
  };

  Learner(Parts parts, int64_t updates) : parts_(parts), updates_(updates) {}

  // Trains until a limit is reached or any rank is asked to finish, and leaves a checkpoint.
  absl::Status Run();

 private:
  // The ranks vote before each update. If any rank sets a flag, all act on it.
  struct Vote {
    bool wait = false;
    bool checkpoint = false;
    bool finish = false;
    int budget_spent = 0;  // This is in millionths. Only the first rank knows it.
  };

  Vote OwnVote();
  // Returns whether this rank can update, after waiting briefly for a batch and the RateLimiter.
  absl::StatusOr<bool> CanUpdate();
  absl::StatusOr<BatchFeed::Supply> AwaitBatch();
  // Implements CanUpdate for `deterministic`, where the learner updates only while the actor waits
  // and the evaluator is done.
  absl::StatusOr<bool> TakeTurn();
  Vote Agree(Vote own);
  void Update(double budget_spent);
  absl::Status CheckRanksAreEqual();

  Parts parts_;
  int64_t updates_;
  // This error leaves the state sound, so a last checkpoint is still written.
  absl::Status failure_;
  prometheus::Histogram& update_seconds_ =
      parts_.worker.metrics().Seconds("learner_update_duration_seconds", "Time for an update.");
  prometheus::Counter& all_reduce_seconds_ = parts_.worker.metrics().Counter(
      "learner_all_reduce_seconds_total",
      "Time for which updates waited for the gradients' all-reduce.");
  prometheus::Gauge& row_age_ = parts_.worker.metrics().Gauge(
      "learner_row_age_updates", "Updates since the weights that collected the last batch's rows.");
  prometheus::Gauge& gpu_memory_ = parts_.worker.metrics().Gauge(
      "learner_gpu_memory_bytes", "GPU memory that it holds for tensors. It is 0 on a CPU.");
  nn::Stopwatch stopwatch_;
};

}  // namespace dreamweir::learner
