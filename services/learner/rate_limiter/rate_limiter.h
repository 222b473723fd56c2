#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <limits>
#include <map>
#include <memory>

#include "common/config/loop_plan.h"
#include "dreamweir/v1/weights.grpc.pb.h"
#include "services/learner/rate_limiter/dream_budget.h"
#include "services/learner/rate_limiter/step_budget.h"

namespace dreamweir::learner {

// Leases steps to a loop's actors and allows its learner's updates, as far as the loop's StepBudget
// permits, and holds the actors to the loop's limit of steps. It is thread-safe.
class RateLimiter final : public v1::PacingService::Service {
 public:
  // A lease counts for this long, so that one held by a dead actor blocks nobody.
  static constexpr absl::Duration kLeaseLife = absl::Seconds(5);

  explicit RateLimiter(const config::LoopPlan& loop, const BudgetStart& start = {});

  // Records the actor's steps and returns its next lease, which is 0 if `timeout` passed first.
  int64_t Acquire(const v1::AcquireStepsRequest& request, absl::Duration timeout);

  // Returns whether an update is due, after waiting up to `timeout` for that.
  bool AwaitTurn(absl::Duration timeout);
  void CountUpdate();
  // Hears that replay held no sequence to draw after `steps`. It lets the actors go on, and excuses
  // the updates owed for those steps.
  void OnReplayEmpty(int64_t steps);
  // Hears that the queue has this many sequences that nobody has reserved.
  void OnQueueLength(int64_t waiting);
  // Hears how many actors there are, which changes when the experiment is scaled.
  void SetActors(int count);

  // Lets no lease begin beyond `steps`. With `for_good`, those become the loop's limit.
  void SetStepCap(double steps, bool for_good = false);
  // Makes this the real loop of a dream, which from then on follows what Couple hears. The actors
  // may always take `least_steps` more. Before a resume, the model had `paid_updates` beyond its
  // pretraining. A model that never gets to train has no final phase.
  void LeadDream(const config::DreamPacing& pacing, int64_t least_steps, int64_t paid_updates = 0);

  // With `deterministic`, the actor and the learner take turns. The actor's turn begins with
  // Release, and ends when it asks for more, which AwaitActor waits for.
  bool lock_step() const { return lock_step_; }
  bool AwaitActor(absl::Duration timeout);
  void Release(int64_t weight_version);

  // Returns the steps that the loop's actors have collected and replay has acknowledged.
  int64_t steps() const;
  void AwaitMoreSteps(int64_t than, absl::Duration timeout) const;
  // Returns whether the limit of steps is reached, and all updates for them are made.
  bool Exhausted() const;

  grpc::Status AcquireSteps(grpc::ServerContext* context, const v1::AcquireStepsRequest* request,
                            v1::AcquireStepsResponse* response) override;
  grpc::Status Couple(grpc::ServerContext* context, const v1::CoupleRequest* request,
                      v1::CoupleResponse* response) override;

 private:
  struct Account {
    int64_t acknowledged = 0;
    int64_t leased = 0;
    absl::Time expiry;
  };
  enum class Turn { kActor, kLearner, kReleased };

  // Returns the steps that may still be leased.
  int64_t Headroom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool HasRoom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return Headroom() > 0; }
  bool at_limit() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return collected_ >= limit_; }
  bool UpdateIsDue() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool IsExhausted() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const double chunk_steps_;  // One actor takes this many steps for its chunks.
  const bool lock_step_;

  mutable absl::Mutex mutex_;
  const std::unique_ptr<StepBudget> budget_ ABSL_PT_GUARDED_BY(mutex_);
  DreamBudget dream_ ABSL_GUARDED_BY(mutex_);
  double step_cap_ ABSL_GUARDED_BY(mutex_) = std::numeric_limits<double>::infinity();
  int64_t limit_ ABSL_GUARDED_BY(mutex_);
  double round_ ABSL_GUARDED_BY(mutex_);  // All actors take this many steps for their chunks.
  int64_t collected_ ABSL_GUARDED_BY(mutex_);
  int64_t leased_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<uint64_t, Account> accounts_ ABSL_GUARDED_BY(mutex_);
  Turn turn_ ABSL_GUARDED_BY(mutex_) = Turn::kActor;
  int64_t released_version_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dreamweir::learner
