#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <limits>
#include <map>
#include <stop_token>

#include "dreamweir/v1/experiment.pb.h"
#include "dreamweir/v1/weights.grpc.pb.h"

namespace dreamweir::learner {

// Holds the learner and the actors to replay.ratio, and the actors to stop.env_steps. Each update
// needs some more steps collected; actors are leased steps up to one round of chunks ahead of that
// need, so that both sides can work at once. With a queue, updates are always due, and actors are
// leased its free space. Without actors they are always due too. Thread-safe.
class RateLimiter final : public v1::PacingService::Service {
 public:
  // A lease counts for this long, so that one held by a dead actor blocks nobody.
  static constexpr absl::Duration kLeaseLife = absl::Seconds(5);

  // `env_steps` were collected before a resume, and replay has `stored_rows` from then. The first
  // `free_updates` need no more steps than the very first does.
  RateLimiter(const v1::ExperimentSpec& spec, int64_t env_steps, int64_t stored_rows = 0,
              int64_t free_updates = 0);

  // Records the actor's steps and returns its next lease, which is 0 if `timeout` passed first.
  int64_t Acquire(const v1::AcquireStepsRequest& request, absl::Duration timeout);

  // Whether an update is due, after waiting up to `timeout` for that.
  bool AwaitTurn(absl::Duration timeout);
  void CountUpdate();
  // Replay held no sequence to draw after `steps`. Lets the actors go on, and excuses the updates
  // owed for those steps.
  void OnReplayEmpty(int64_t steps);

  // The queue has this many sequences that nobody has reserved.
  void OnQueueLength(int64_t waiting);

  // For the two loops of a dream, which also hold each other back. No lease is begun beyond
  // `steps`; with `for_good`, those are then the limit.
  void SetStepCap(double steps, bool for_good = false);
  // Makes it the real loop's. Once the model and the spawns have rows to begin with, it stays
  // within a round of chunks of what Couple hears of the dream.
  void FollowDream(double ratio, int64_t least_steps);
  // Also for the real loop: its first `unearned` steps earn no dreams, and after the limit both
  // learners go on as if `final_phase` more steps came. Before a resume, the model had
  // `paid_updates` beyond the free ones. A model that never gets to train has no final phase.
  void ShiftDream(int64_t unearned, int64_t final_phase, int64_t paid_updates = 0);

  // After the experiment was scaled.
  void SetActors(int count);

  // With `deterministic`, the actor and the learner take turns. The actor's begins with Release,
  // and ends when it asks for more.
  bool lock_step() const { return lock_step_; }
  bool AwaitActor(absl::Duration timeout);
  void Release(int64_t weight_version);

  int64_t env_steps() const;
  void AwaitMoreSteps(int64_t than, absl::Duration timeout) const;
  // stop.env_steps are collected, and the updates for them are made.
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

  // The steps that may still be leased.
  int64_t Headroom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool HasRoom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return Headroom() > 0; }
  // The steps that updates are owed for: those collected, and then the final phase so far.
  double Credited() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool UpdateIsDue() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const bool offline_;
  const int64_t sequence_length_;
  const int64_t prefill_;
  const int64_t queue_size_;       // In sequences; 0 without a queue.
  const double steps_per_update_;  // 0 with an unlimited ratio or a queue.
  const double chunk_steps_;       // Of one actor.
  const bool lock_step_;
  // Set before it serves.
  double dream_ratio_ = 0;
  int64_t unearned_ = 0;

  mutable absl::Mutex mutex_;
  int64_t limit_ ABSL_GUARDED_BY(mutex_);
  int64_t final_phase_ ABSL_GUARDED_BY(mutex_) = 0;
  double round_ ABSL_GUARDED_BY(mutex_);  // The steps of a chunk from each actor.
  enum class Turn { kActor, kLearner, kReleased } turn_ ABSL_GUARDED_BY(mutex_) = Turn::kActor;
  int64_t released_version_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t free_updates_ ABSL_GUARDED_BY(mutex_);
  double ceiling_ ABSL_GUARDED_BY(mutex_) = std::numeric_limits<double>::infinity();
  double lowest_ceiling_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t collected_ ABSL_GUARDED_BY(mutex_);
  double needed_ ABSL_GUARDED_BY(mutex_);  // For the next update, or to fill the queue.
  int64_t leased_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<uint64_t, Account> accounts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dreamweir::learner
