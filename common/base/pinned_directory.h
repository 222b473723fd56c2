#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace dreamweir {

// Holds a directory open, so that writes through path() follow the directory when it is moved, and
// never reach another directory that takes its name.
class PinnedDirectory {
 public:
  static absl::StatusOr<PinnedDirectory> Open(const Path& path);

  // Returns a path under /proc that leads to the directory while this object lives. Child processes
  // can use it too.
  const Path& path() const { return path_; }
  // Returns the directory's current path, or nullopt if it has been deleted.
  std::optional<Path> Location() const;

 private:
  PinnedDirectory(Descriptor directory, Path path)
      : directory_(std::move(directory)), path_(std::move(path)) {}

  Descriptor directory_;
  Path path_;
};

// Returns `text` with every PinnedDirectory::path() replaced by that directory's current path.
std::string WithRealPaths(std::string_view text);

}  // namespace dreamweir
