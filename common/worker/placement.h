#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <optional>
#include <string>

namespace dreamweir {

// Says which worker of its role a process is.
struct Placement {
  int index = 0;
  int local_index = 0;       // This counts only the workers on its host.
  std::optional<int> count;  // This many were started, if the launcher says so.
};

using Environment = std::function<const char*(const char* name)>;

// Returns the placement that --index gives, or else torchrun's variables, or else Slurm's. With
// --index the variables are ignored, since they may belong to a job that started the coordinator.
absl::StatusOr<Placement> ReadPlacement(std::optional<int> index, const Environment& environment);

}  // namespace dreamweir
