#include "services/learner/rate_limiter/rate_limiter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/base/waiting.h"
#include "common/rpc/transport.h"

namespace dreamweir::learner {

RateLimiter::RateLimiter(const config::LoopPlan& loop, const BudgetStart& start)
    : chunk_steps_(1.0 * loop.spec.actors().envs() * loop.spec.actors().chunk_length()),
      lock_step_(loop.spec.deterministic()),
      budget_(MakeStepBudget(loop.spec, start)),
      limit_(loop.step_limit.value_or(std::numeric_limits<int64_t>::max())),
      round_(loop.spec.actors().count() * chunk_steps_),
      collected_(start.steps) {}

int64_t RateLimiter::Headroom() const {
  if (lock_step_) return turn_ == Turn::kReleased ? limit_ - collected_ : 0;
  const int64_t promised = collected_ + leased_;
  const double most = std::min({budget_->MaxSteps(round_), dream_.MaxSteps(), step_cap_});
  return static_cast<double>(promised) < most ? limit_ - promised : 0;
}

bool RateLimiter::UpdateIsDue() const {
  return budget_->UpdateIsDue(dream_.CreditedSteps(collected_, at_limit()));
}

bool RateLimiter::IsExhausted() const {
  if (lock_step_ && turn_ != Turn::kReleased) return false;
  return at_limit() && dream_.IsOver(collected_) &&
         budget_->IsSettled(dream_.CreditedSteps(collected_, at_limit()));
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
  budget_->CountUpdate();
}

void RateLimiter::OnReplayEmpty(int64_t steps) {
  const absl::MutexLock lock(mutex_);
  // No more rows will come, so the model will never train.
  if (steps >= limit_ && budget_->steps_needed() <= static_cast<double>(steps))
    dream_.CancelFinalPhase();
  budget_->OnReplayEmpty(steps);
  dream_.RaiseLeastSteps(budget_->steps_needed());
}

void RateLimiter::OnQueueLength(int64_t waiting) {
  const absl::MutexLock lock(mutex_);
  budget_->OnQueueLength(collected_, waiting);
}

void RateLimiter::SetActors(int count) {
  const absl::MutexLock lock(mutex_);
  round_ = count * chunk_steps_;
}

void RateLimiter::SetStepCap(double steps, bool for_good) {
  const absl::MutexLock lock(mutex_);
  step_cap_ = for_good ? std::ceil(steps) : steps;
  if (for_good)
    limit_ = std::min<int64_t>(limit_, std::isinf(steps) ? collected_ : std::llround(steps));
}

void RateLimiter::LeadDream(const config::DreamPacing& pacing, int64_t least_steps,
                            int64_t paid_updates) {
  const absl::MutexLock lock(mutex_);
  const double prefilled = budget_->steps_needed();
  dream_ = DreamBudget(pacing, std::max(prefilled, static_cast<double>(collected_ + least_steps)));
  if (prefilled > static_cast<double>(std::max(limit_, collected_))) dream_.CancelFinalPhase();
  if (dream_.has_final_phase() && at_limit()) budget_->SkipPaidUpdates(paid_updates);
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

int64_t RateLimiter::steps() const {
  const absl::MutexLock lock(mutex_);
  return collected_;
}

void RateLimiter::AwaitMoreSteps(int64_t than, absl::Duration timeout) const {
  const LockWhen lock(
      mutex_, [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return collected_ > than; }, {}, timeout);
}

bool RateLimiter::Exhausted() const {
  const absl::MutexLock lock(mutex_);
  return IsExhausted();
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
  const absl::MutexLock lock(mutex_);
  dream_.OnDreamSteps(request->dream_steps(), round_);
  response->set_exhausted(IsExhausted());
  response->set_env_steps(collected_);
  response->set_earned_steps(dream_.EarnedSteps(collected_, at_limit()));
  return grpc::Status::OK;
}

}  // namespace dreamweir::learner
