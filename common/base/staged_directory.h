#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "common/base/process.h"

namespace dreamweir {

// Creates a directory that appears complete or not at all. The caller fills the temporary directory
// path(), and Commit() renames it to the target. The temporary directory is removed even if this
// process is killed.
class StagedDirectory {
 public:
  // Returns FailedPrecondition if `target` exists and is not an empty directory.
  static absl::StatusOr<std::unique_ptr<StagedDirectory>> Begin(const Path& target);
  StagedDirectory(const StagedDirectory&) = delete;
  // Removes what was not committed.
  ~StagedDirectory();

  const Path& path() const { return path_; }
  absl::Status Commit();

 private:
  explicit StagedDirectory(Path target);

  Path target_, path_;
  // This child process removes `path_` once `lifeline_` is closed.
  std::optional<ChildProcess> sweeper_;
  Descriptor lifeline_;
};

}  // namespace dreamweir
