#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <vector>

#include "common/base/files.h"
#include "dreamweir/v1/stored.pb.h"

struct sqlite3;

namespace dreamweir::coordinator {

// The coordinator's SQLite database. Each change is on disk when its call returns. Not thread-safe.
class Store {
 public:
  // With an empty path, it is kept in memory. FailedPrecondition for one of a later release. One
  // that is damaged as a whole is kept as PATH.damaged, and a new one is begun.
  static absl::StatusOr<Store> Open(const Path& path);

  // In the order of their first Save. A damaged one is passed over, with a warning in the log.
  absl::StatusOr<std::vector<v1::StoredExperiment>> Load() const;
  absl::Status Save(const v1::StoredExperiment& experiment) const;
  absl::Status Remove(const std::string& id) const;

  // For each name, 1, 2 and so on. None comes twice, whatever is removed.
  absl::StatusOr<int64_t> NextNumber(const std::string& name) const;

 private:
  static absl::StatusOr<Store> OpenIfSound(const Path& path);
  // The first column of each row that it gives.
  absl::StatusOr<std::vector<std::string>> Run(const char* statement,
                                               const std::vector<std::string>& values = {}) const;

  std::string name_;
  std::shared_ptr<sqlite3> database_;
};

}  // namespace dreamweir::coordinator
