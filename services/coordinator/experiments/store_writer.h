#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <string>
#include <thread>

#include "services/coordinator/experiments/store.h"

namespace dreamweir::coordinator {

// Serializes access to the Store, and can save in the background so that supervision never waits
// for the database. It is thread-safe.
class StoreWriter {
 public:
  explicit StoreWriter(Store store);
  // Tries once more to save what is pending.
  ~StoreWriter();

  // Saves on a thread of its own, and tries again until that works or a newer version comes.
  void SaveSoon(v1::StoredExperiment experiment);
  bool IsPending(const std::string& id) const;

  // These return once the change is on disk, or fail if the database stays busy for some seconds.
  absl::Status Save(const v1::StoredExperiment& experiment);
  absl::Status SavePending();
  absl::Status Remove(const std::string& id);
  absl::StatusOr<int64_t> NextNumber(const std::string& name);
  absl::StatusOr<std::vector<v1::StoredExperiment>> Load();

 private:
  // Runs `use` while no other thread has the database.
  absl::Status Use(absl::FunctionRef<absl::Status()> use) ABSL_LOCKS_EXCLUDED(mutex_);
  // Runs `change` as Use does and, if that succeeds, drops the pending save for `id`.
  absl::Status Change(const std::string& id, absl::FunctionRef<absl::Status()> change);
  void Run(const std::stop_token& stop);

  const Store store_;
  mutable absl::Mutex mutex_;
  bool is_free_ ABSL_GUARDED_BY(mutex_) = true;
  std::map<std::string, std::shared_ptr<const v1::StoredExperiment>> pending_
      ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace dreamweir::coordinator
