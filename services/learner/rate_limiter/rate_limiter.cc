#include "services/learner/rate_limiter/rate_limiter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::learner {

RateLimiter::RateLimiter(const v1::ExperimentSpec& spec, int64_t env_steps, int64_t stored_rows,
                         int64_t free_updates)
    : offline_(spec.actors().count() == 0),
      sequence_length_(spec.learners().sequence_length()),
      prefill_(spec.replay().prefill()),
      queue_size_(spec.replay().selector() == "queue"
                      ? int64_t{spec.replay().queue_batches()} * spec.learners().batch_size()
                      : 0),
      steps_per_update_(queue_size_ > 0
                            ? 0
                            : 1.0 * spec.learners().batch_size() *
                                  spec.learners().sequence_length() / spec.replay().ratio()),
      chunk_steps_(1.0 * spec.actors().envs() * spec.actors().chunk_length()),
      lock_step_(spec.deterministic()),
      limit_(spec.stop().has_env_steps() ? spec.stop().env_steps()
                                         : std::numeric_limits<int64_t>::max()),
      round_(spec.actors().count() * chunk_steps_),
      free_updates_(free_updates),
      collected_(env_steps),
      needed_(static_cast<double>(env_steps)) {
  if (queue_size_ == 0)
    needed_ += static_cast<double>(std::max<int64_t>(0, spec.replay().prefill() - stored_rows));
}

int64_t RateLimiter::Headroom() const {
  const int64_t promised = collected_ + leased_;
  if (lock_step_) return turn_ == Turn::kReleased ? limit_ - collected_ : 0;
  const double lookahead = queue_size_ > 0          ? 0
                           : steps_per_update_ == 0 ? std::numeric_limits<double>::infinity()
                                                    : steps_per_update_ + round_;
  const double most = std::min(needed_ + lookahead, std::max(ceiling_, lowest_ceiling_));
  return static_cast<double>(promised) < most ? limit_ - promised : 0;
}

void RateLimiter::SetActors(int count) {
  const absl::MutexLock lock(mutex_);
  round_ = count * chunk_steps_;
}

bool RateLimiter::AwaitActor(absl::Duration timeout) {
  return LockWhen(
             mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return turn_ == Turn::kLearner; }, {},
             timeout)
      .ready();
}

void RateLimiter::Release(int64_t weight_version) {
  const absl::MutexLock lock(mutex_);
  turn_ = Turn::kReleased;
  released_version_ = weight_version;
}

void RateLimiter::SetStepCap(double steps, bool for_good) {
  const absl::MutexLock lock(mutex_);
  ceiling_ = for_good ? std::ceil(steps) : steps;
  if (for_good)
    limit_ = std::min<int64_t>(limit_, std::isinf(steps) ? collected_ : std::llround(steps));
}

void RateLimiter::FollowDream(double ratio, int64_t least_steps) {
  if (std::isinf(ratio)) return;
  const absl::MutexLock lock(mutex_);
  dream_ratio_ = ratio;
  ceiling_ = 0;
  lowest_ceiling_ = std::max(needed_, static_cast<double>(collected_ + least_steps));
}

void RateLimiter::ShiftDream(int64_t unearned, int64_t final_phase, int64_t paid_updates) {
  const absl::MutexLock lock(mutex_);
  unearned_ = unearned;
  if (final_phase == 0 || needed_ > static_cast<double>(std::max(limit_, collected_))) return;
  final_phase_ = final_phase;
  if (collected_ < limit_) return;
  needed_ = std::max(needed_, static_cast<double>(prefill_) +
                                  steps_per_update_ * static_cast<double>(paid_updates));
}

double RateLimiter::Credited() const {
  const int64_t most = collected_ + (collected_ >= limit_ ? final_phase_ : 0);
  return std::clamp(ceiling_, static_cast<double>(collected_), static_cast<double>(most));
}

bool RateLimiter::UpdateIsDue() const {
  return offline_ || queue_size_ > 0 || Credited() >= needed_;
}

int64_t RateLimiter::Acquire(const v1::AcquireStepsRequest& request, absl::Duration timeout) {
  const absl::MutexLock lock(mutex_);
  Account& account =
      accounts_.try_emplace(request.incarnation(), Account{request.counted_steps()}).first->second;
  if (turn_ == Turn::kActor) turn_ = Turn::kLearner;
  collected_ += std::max<int64_t>(0, request.acknowledged_steps() - account.acknowledged);
  account.acknowledged = std::max(account.acknowledged, request.acknowledged_steps());
  const absl::Time now = SteadyNow();
  for (auto& [incarnation, other] : accounts_) {
    if (&other == &account || other.expiry < now) leased_ -= std::exchange(other.leased, 0);
  }

  // Not a lambda: the mutex can tell that this condition is the same for all actors, and tests it
  // once.
  if (!mutex_.AwaitWithTimeout(absl::Condition(this, &RateLimiter::HasRoom), timeout)) return 0;
  const int64_t granted = std::min(request.wanted_steps(), Headroom());
  account.leased += granted;
  account.expiry = SteadyNow() + kLeaseLife;
  leased_ += granted;
  turn_ = Turn::kActor;
  return granted;
}

bool RateLimiter::AwaitTurn(absl::Duration timeout) {
  const absl::MutexLock lock(mutex_);
  return mutex_.AwaitWithTimeout(absl::Condition(this, &RateLimiter::UpdateIsDue), timeout);
}

void RateLimiter::CountUpdate() {
  const absl::MutexLock lock(mutex_);
  if (free_updates_-- <= 0) needed_ += steps_per_update_;
}

void RateLimiter::OnReplayEmpty(int64_t steps) {
  const absl::MutexLock lock(mutex_);
  if (steps >= limit_ && needed_ <= static_cast<double>(steps)) final_phase_ = 0;
  needed_ = std::max(needed_, static_cast<double>(steps + 1));
  if (dream_ratio_ > 0) lowest_ceiling_ = std::max(lowest_ceiling_, needed_);
}

int64_t RateLimiter::env_steps() const {
  const absl::MutexLock lock(mutex_);
  return collected_;
}

void RateLimiter::OnQueueLength(int64_t waiting) {
  const absl::MutexLock lock(mutex_);
  needed_ = static_cast<double>(collected_ + (queue_size_ - waiting) * sequence_length_);
}

void RateLimiter::AwaitMoreSteps(int64_t than, absl::Duration timeout) const {
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return collected_ > than; }, {}, timeout);
}

bool RateLimiter::Exhausted() const {
  const absl::MutexLock lock(mutex_);
  if (lock_step_ && turn_ != Turn::kReleased) return false;
  if (Credited() < static_cast<double>(collected_ + final_phase_)) return false;
  return !offline_ && collected_ >= limit_ && (steps_per_update_ == 0 || !UpdateIsDue());
}

grpc::Status RateLimiter::AcquireSteps(grpc::ServerContext* /*context*/,
                                       const v1::AcquireStepsRequest* request,
                                       v1::AcquireStepsResponse* response) {
  return rpc::Handle([&] {
    if (request->wanted_steps() < 1 || request->acknowledged_steps() < 0) {
      return InvalidArgument("wanted_steps must be positive, and acknowledged_steps not negative");
    }
    response->set_granted_steps(Acquire(*request, absl::Milliseconds(250)));
    const absl::MutexLock lock(mutex_);
    if (lock_step_ && response->granted_steps() > 0)
      response->set_weight_version(released_version_);
    return absl::OkStatus();
  });
}

grpc::Status RateLimiter::Couple(grpc::ServerContext* /*context*/, const v1::CoupleRequest* request,
                                 v1::CoupleResponse* response) {
  if (dream_ratio_ > 0) {
    const absl::MutexLock lock(mutex_);
    ceiling_ = static_cast<double>(request->dream_steps()) / dream_ratio_ + round_ +
               static_cast<double>(unearned_);
  }
  response->set_exhausted(Exhausted());
  const absl::MutexLock lock(mutex_);
  response->set_env_steps(collected_);
  response->set_earned_steps(std::max<int64_t>(0, static_cast<int64_t>(Credited()) - unearned_));
  return grpc::Status::OK;
}

}  // namespace dreamweir::learner
