#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace dreamweir {

// A directory that is held open, so that what is written to it follows it when it is moved, and
// never reaches another one that takes its name.
class PinnedDirectory {
 public:
  static absl::StatusOr<PinnedDirectory> Open(const Path& path);

  // Returns a path through /proc that leads to it, also for child processes, while this object
  // lives.
  const Path& path() const { return path_; }
  // Returns where it is now, or nothing if it has been deleted.
  std::optional<Path> Location() const;

 private:
  PinnedDirectory(Descriptor directory, Path path)
      : directory_(std::move(directory)), path_(std::move(path)) {}

  Descriptor directory_;
  Path path_;
};

// Returns `text` with the directories' locations in place of the paths that PinnedDirectory gave.
std::string WithRealPaths(std::string_view text);

}  // namespace dreamweir
