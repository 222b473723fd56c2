#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <vector>

#include "common/base/files.h"
#include "dreamweir/v1/stored.pb.h"

struct sqlite3;

namespace dreamweir::coordinator {

// Wraps the coordinator's SQLite database. Each change is on disk when its call returns. It is not
// thread-safe.
class Store {
 public:
  // Opens the database, in memory if `path` is empty. Returns FailedPrecondition if a later release
  // wrote it. A corrupt database is kept as PATH.damaged, and a new one is created.
  static absl::StatusOr<Store> Open(const Path& path);

  // Returns the experiments in the order of their first Save. It skips a damaged one with a
  // warning.
  absl::StatusOr<std::vector<v1::StoredExperiment>> Load() const;
  absl::Status Save(const v1::StoredExperiment& experiment) const;
  absl::Status Remove(const std::string& id) const;

  // Returns 1, 2 and so on for each name. No number repeats, even after a Remove.
  absl::StatusOr<int64_t> NextNumber(const std::string& name) const;

 private:
  static absl::StatusOr<Store> OpenIfSound(const Path& path);
  // Executes `statement` with `values` bound, and returns the first column of each resulting row.
  absl::StatusOr<std::vector<std::string>> Run(const char* statement,
                                               const std::vector<std::string>& values = {}) const;

  std::string name_;
  std::shared_ptr<sqlite3> database_;
};

}  // namespace dreamweir::coordinator
