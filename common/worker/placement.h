#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <optional>
#include <string>

namespace dreamweir {

// Which worker of its role a process is, and where it computes.
struct Placement {
  int index = 0;
  int local_index = 0;       // Among those on its host.
  std::optional<int> count;  // How many the launcher has started, if it says.
};

using Environment = std::function<const char*(const char* name)>;

// From --index if that was given; else from torchrun's variables, else from Slurm's. With --index
// they are all disregarded: they may be those of a job that started the coordinator.
absl::StatusOr<Placement> ReadPlacement(std::optional<int> index, const Environment& environment);

}  // namespace dreamweir
