#pragma once

#include <absl/synchronization/mutex.h>

#include <stop_token>
#include <string>
#include <utility>

namespace dreamweir::rpc {

// Holds the current address of a worker, which changes if it is restarted elsewhere. Thread-safe.
class Route {
 public:
  struct Place {
    std::string address;    // This is empty while the worker is not serving.
    std::stop_token moved;  // A stop is requested once `address` is out of date.
  };

  explicit Route(std::string address) : address_(std::move(address)) {}

  Place place() const {
    const absl::MutexLock lock(mutex_);
    return {address_, moved_.get_token()};
  }

  void Move(const std::string& address) {
    std::stop_source earlier;
    {
      const absl::MutexLock lock(mutex_);
      if (std::exchange(address_, address) == address) return;
      moved_.swap(earlier);
    }
    earlier.request_stop();
  }

 private:
  mutable absl::Mutex mutex_;
  std::string address_ ABSL_GUARDED_BY(mutex_);
  std::stop_source moved_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dreamweir::rpc
