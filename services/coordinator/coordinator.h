#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/config/experiment.h"
#include "services/coordinator/experiment.h"
#include "services/coordinator/store.h"

namespace dreamweir::coordinator {

// All experiments, by id: waiting, running and ended. Thread-safe.
class Coordinator {
 public:
  struct Options {
    Path directory;  // That of the one run if host.serves_one_run; else it holds one for each.
    int most_running = 0;  // 0 for any number.
    // When it is stopped, it leaves the experiments running, for the next one to take over.
    bool hands_over = false;
  };

  // `host` must outlive it.
  Coordinator(const Host& host, Store store, Options options)
      : host_(host), store_(std::move(store)), options_(std::move(options)) {}

  // Reads the database, and takes over what was running. Until then, calls are Unavailable.
  absl::Status Open();

  // Supervises until `stop`, and then until the experiments, which it stops, have ended.
  void Run(const std::stop_token& stop);

  // These two may start an environment to see its spaces, which takes a while.
  absl::StatusOr<v1::ExperimentStatus> Submit(const v1::SubmitRequest& request);
  absl::StatusOr<v1::ExperimentStatus> Resume(const std::string& id,
                                              const std::vector<std::string>& overrides);
  absl::StatusOr<v1::ExperimentStatus> Stop(const std::string& id);
  absl::StatusOr<v1::ExperimentStatus> Scale(const v1::ScaleRequest& request);
  absl::Status Delete(const std::string& id);
  absl::StatusOr<v1::ExperimentStatus> Status(const std::string& id);
  std::vector<v1::ExperimentStatus> List() const;

  // Hands a worker's request to its experiment.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Forward(absl::StatusOr<Response> (Experiment::*method)(const Request&),
                                   const Request& request) {
    const absl::MutexLock lock(mutex_);
    if (!loaded_) return absl::UnavailableError("it is starting");
    const auto found = entries_.find(request.worker().experiment());
    if (found == entries_.end() || found->second.live == nullptr) {
      return absl::NotFoundError(
          absl::StrCat("no experiment ", request.worker().experiment(), " is live"));
    }
    absl::StatusOr<Response> response = (*found->second.live.*method)(request);
    Keep(found->second);
    return response;
  }

 private:
  struct Entry {
    v1::StoredExperiment stored;
    std::unique_ptr<Experiment> live;
  };

  absl::StatusOr<Entry*> Find(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  v1::ExperimentStatus StatusOf(const Entry& entry) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Resolves a spec by `resolve`, which is given the check of its environment.
  absl::StatusOr<v1::StoredExperiment> Prepare(
      absl::FunctionRef<absl::StatusOr<v1::ExperimentSpec>(const config::ExtraCheck&)> resolve)
      const;
  // Starts it, or lets it wait. An error changes nothing.
  absl::StatusOr<v1::ExperimentStatus> Enter(v1::StoredExperiment stored)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Starts one that was accepted before, or takes it over. An error fails it.
  void Start(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Stores what has changed in one that runs.
  void Keep(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Save(const Entry& entry) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HasRoom() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // False once there is nothing left to do.
  bool Tick(bool closing);

  const Host& host_;
  mutable absl::Mutex mutex_;
  const Store store_ ABSL_GUARDED_BY(mutex_);
  const Options options_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> running_ ABSL_GUARDED_BY(mutex_);
  std::map<int64_t, std::string> waiting_ ABSL_GUARDED_BY(mutex_);  // By ticket.
  bool loaded_ ABSL_GUARDED_BY(mutex_) = false;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace dreamweir::coordinator
