// Reads the limits of this process's control groups, in version 1 or 2. A limit on a group holds
// for those below it too. `root` is the file system's root.
#pragma once

#include <optional>

#include "common/base/files.h"

namespace dreamweir {

// Returns the least limit on memory, in bytes, if there is one.
std::optional<int64_t> CgroupMemoryLimit(const Path& root = "/");

// Returns the least quota of CPU time, in cores, if there is one.
std::optional<double> CgroupCpuQuota(const Path& root = "/");

}  // namespace dreamweir
