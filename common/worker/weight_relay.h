// Lets the subscribers on one host share one download. The first to take their group's name
// downloads, and passes each file to the others as sealed shared memory. The name is an abstract
// Unix socket, so it is free again as soon as its process ends, and nothing is left to clean up.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <stop_token>
#include <string>
#include <thread>

#include "common/base/files.h"

namespace dreamweir {

// Serves only processes of its own user. A slow follower misses versions, and delays no other.
class WeightRelay {
 public:
  // Returns null if another subscriber has the name of `group`.
  static absl::StatusOr<std::unique_ptr<WeightRelay>> Lead(const std::string& group);

  // Passes the files of the group's leader to `take`, and returns OK once there is no leader or a
  // stop is requested. Fails if `take` does, or if the leader is another user's or is silent for
  // `patience`.
  static absl::Status Follow(const std::string& group, absl::Duration patience,
                             const std::stop_token& stop,
                             absl::FunctionRef<absl::Status(std::string_view)> take);

  // Replaces the file that followers get.
  absl::Status Offer(std::string_view file);

 private:
  WeightRelay(Descriptor listener, Descriptor news);

  void Serve(const std::stop_token& stop);

  const Descriptor listener_;
  const Descriptor news_;  // This eventfd wakes the thread.
  absl::Mutex mutex_;
  std::shared_ptr<const Descriptor> newest_ ABSL_GUARDED_BY(mutex_);
  int64_t offers_ ABSL_GUARDED_BY(mutex_) = 0;
  std::jthread thread_;
};

}  // namespace dreamweir
