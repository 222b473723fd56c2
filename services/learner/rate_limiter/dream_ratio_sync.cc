#include "services/learner/rate_limiter/dream_ratio_sync.h"

#include <cmath>

namespace dreamweir::learner {

DreamRatioSync::DreamRatioSync(rpc::Peer<v1::PacingService> real, RateLimiter& dream_limiter,
                               double ratio, int64_t env_steps)
    : real_(std::move(real)), dream_limiter_(dream_limiter), ratio_(ratio), env_steps_(env_steps) {
  if (!std::isinf(ratio)) dream_limiter_.SetStepCap(0);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const absl::Status status = Run(stop);
    const absl::MutexLock lock(mutex_);
    status_ = status;
  });
}

int64_t DreamRatioSync::env_steps() const {
  const absl::MutexLock lock(mutex_);
  return env_steps_;
}

absl::Status DreamRatioSync::status() const {
  const absl::MutexLock lock(mutex_);
  return status_;
}

absl::Status DreamRatioSync::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    v1::CoupleRequest request;
    request.set_dream_steps(dream_limiter_.steps());
    DW_ASSIGN_OR_RETURN(const v1::CoupleResponse real,
                        real_.Call(&v1::PacingService::Stub::Couple, request, stop));
    {
      const absl::MutexLock lock(mutex_);
      env_steps_ = real.env_steps();
    }
    dream_limiter_.SetStepCap(
        std::isinf(ratio_) ? ratio_ : ratio_ * static_cast<double>(real.earned_steps()),
        real.exhausted());
    dream_limiter_.AwaitMoreSteps(request.dream_steps(), absl::Milliseconds(50));
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::learner
