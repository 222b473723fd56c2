#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "services/coordinator/experiment.h"

namespace dreamweir::coordinator {

// All experiments, by id. Run directories are its only storage. Thread-safe.
class Coordinator {
 public:
  // `directory` is that of the one run if host.serves_one_run, and else holds a directory for each.
  Coordinator(Host& host, Path directory);

  // Lets experiments start, now that their workers have an address to call.
  void Open(const std::string& address);

  // Supervises until `stop`, and then until the experiments, which it stops, have ended.
  void Run(const std::stop_token& stop);

  // These two start an environment to see its spaces, which may take a while.
  absl::StatusOr<v1::ExperimentStatus> Submit(const v1::SubmitRequest& request);
  absl::StatusOr<v1::ExperimentStatus> Resume(const std::string& id,
                                              const std::vector<std::string>& overrides);
  absl::StatusOr<v1::ExperimentStatus> Stop(const std::string& id);
  absl::StatusOr<v1::ExperimentStatus> Status(const std::string& id) const;
  std::vector<v1::ExperimentStatus> List() const;

  // Hands a worker's request to its experiment.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Forward(absl::StatusOr<Response> (Experiment::*method)(const Request&),
                                   const Request& request) {
    const absl::MutexLock lock(mutex_);
    const auto found = live_.find(request.worker().experiment());
    if (found == live_.end()) {
      return absl::NotFoundError(
          absl::StrCat("no experiment ", request.worker().experiment(), " is live"));
    }
    return (*found->second.*method)(request);
  }

 private:
  absl::StatusOr<v1::ExperimentStatus> Find(const std::string& id) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<v1::ExperimentStatus> Start(const std::string& id, const v1::ExperimentSpec& spec,
                                             const Spaces& spaces)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // False once there is nothing left to do.
  bool Tick(bool closing);

  Host& host_;
  const Path directory_;

  mutable absl::Mutex mutex_;
  std::map<std::string, std::unique_ptr<Experiment>> live_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, v1::ExperimentStatus> ended_ ABSL_GUARDED_BY(mutex_);
  bool open_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace dreamweir::coordinator
