#pragma once

#include <absl/synchronization/mutex.h>

#include <thread>

#include "common/rpc/peer.h"
#include "services/learner/rate_limiter/rate_limiter.h"

namespace dreamweir::learner {

// Holds the dream actors to dream.ratio, and tells the real loop how many steps they have taken. It
// works on its own thread, and is thread-safe.
class DreamRatioSync {
 public:
  // `dream_limiter` paces the dream actors, and must outlive it.
  DreamRatioSync(rpc::Peer<v1::PacingService> real, RateLimiter& dream_limiter, double ratio,
                 int64_t env_steps);

  // Returns the real loop's steps, as last reported.
  int64_t env_steps() const;
  // Returns an error once the real loop's learner is lost.
  absl::Status status() const;

 private:
  absl::Status Run(const std::stop_token& stop);

  const rpc::Peer<v1::PacingService> real_;
  RateLimiter& dream_limiter_;
  const double ratio_;

  mutable absl::Mutex mutex_;
  int64_t env_steps_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dreamweir::learner
