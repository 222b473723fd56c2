#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "common/base/process.h"

namespace dreamweir {

// A new directory that appears whole or not at all. It is filled under another name, which is
// removed even if this process is killed.
class StagedDirectory {
 public:
  // FailedPrecondition if `target` exists and is not empty.
  static absl::StatusOr<std::unique_ptr<StagedDirectory>> Begin(const Path& target);
  StagedDirectory(const StagedDirectory&) = delete;
  // Removes what was not committed.
  ~StagedDirectory();

  const Path& path() const { return path_; }
  absl::Status Commit();

 private:
  explicit StagedDirectory(Path target);

  Path target_, path_;
  // It removes `path_` once `lifeline_` is closed.
  std::optional<ChildProcess> sweeper_;
  Descriptor lifeline_;
};

}  // namespace dreamweir
