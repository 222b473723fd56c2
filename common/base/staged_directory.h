#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "common/base/files.h"

namespace dreamweir {

// A new directory that appears whole or not at all. It is filled under another name.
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
};

}  // namespace dreamweir
