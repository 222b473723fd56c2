#include "common/base/cgroup.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

namespace dreamweir {
namespace {

// Returns the directories of this process's groups for `controller`, and those above them. In a
// container, the mount's root is often the group itself, so some of them may not exist.
std::vector<Path> GroupDirectories(const Path& root, std::string_view controller) {
  std::vector<Path> directories;
  const std::string groups = ReadFile(root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : absl::StrSplit(groups, '\n')) {
    // NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string_view> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    const Path mount = root / "sys/fs/cgroup" / (fields[1].empty() ? "" : controller);
    for (Path group = Path(fields[2]).relative_path();; group = group.parent_path()) {
      directories.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return directories;
}

// Returns the numbers in those of `files` that exist. "max" and -1, which mean no limit, give none.
std::vector<int64_t> ReadNumbers(const Path& directory, std::initializer_list<const char*> files) {
  std::vector<int64_t> numbers;
  for (const char* file : files) {
    const std::string text = ReadFile(directory / file).value_or("");
    for (const std::string_view word : absl::StrSplit(text, ' ')) {
      if (int64_t number = 0; absl::SimpleAtoi(word, &number) && number > 0)
        numbers.push_back(number);
    }
  }
  return numbers;
}

}  // namespace

std::optional<int64_t> CgroupMemoryLimit(const Path& root) {
  std::optional<int64_t> least;
  for (const Path& group : GroupDirectories(root, "memory")) {
    for (const int64_t bytes : ReadNumbers(group, {"memory.max", "memory.limit_in_bytes"}))
      least = std::min(bytes, least.value_or(bytes));
  }
  return least;
}

std::optional<double> CgroupCpuQuota(const Path& root) {
  std::optional<double> least;
  for (const Path& group : GroupDirectories(root, "cpu")) {
    const std::vector<int64_t> times =
        ReadNumbers(group, {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"});
    if (times.size() != 2) continue;
    const double cores = static_cast<double>(times[0]) / static_cast<double>(times[1]);
    least = std::min(cores, least.value_or(cores));
  }
  return least;
}

}  // namespace dreamweir
