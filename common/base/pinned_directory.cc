#include "common/base/pinned_directory.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

namespace dreamweir {
namespace {

const std::string& Descriptors() {
  static const std::string kPrefix =
      absl::StrCat("/proc/", std::filesystem::read_symlink("/proc/self").string(), "/fd/");
  return kPrefix;
}

}  // namespace

absl::StatusOr<PinnedDirectory> PinnedDirectory::Open(const Path& path) {
  Descriptor directory(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (directory.number() < 0) return LastError("open", path);
  const Path pinned = absl::StrCat(Descriptors(), directory.number());
  return PinnedDirectory(std::move(directory), pinned);
}

std::optional<Path> PinnedDirectory::Location() const {
  // The link is read without touching the file system, which may be slow to answer.
  std::error_code error;
  const Path location = std::filesystem::read_symlink(path_, error);
  struct stat status{};
  const bool is_deleted = location.string().ends_with(" (deleted)") &&
                          (fstat(directory_.number(), &status) != 0 || status.st_nlink == 0);
  return error || is_deleted ? std::nullopt : std::optional(location);
}

std::string WithRealPaths(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, Descriptors());
  std::string shown(parts.empty() ? text : parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t digits = std::min(parts[i].find_first_not_of("0123456789"), parts[i].size());
    const std::string link = absl::StrCat(Descriptors(), parts[i].substr(0, digits));
    std::error_code error;
    const Path location = std::filesystem::read_symlink(link, error);
    absl::StrAppend(&shown, error ? link : location.string(), parts[i].substr(digits));
  }
  return shown;
}

}  // namespace dreamweir
