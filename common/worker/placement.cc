#include "common/worker/placement.h"

#include <absl/strings/numbers.h>

#include "common/base/status.h"

namespace dreamweir {
namespace {

struct Variables {
  const char *index, *local_index, *count;
};

// torchrun comes first, since it may itself run in a Slurm job.
constexpr Variables kLaunchers[] = {{"RANK", "LOCAL_RANK", "WORLD_SIZE"},
                                    {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"}};

absl::StatusOr<std::optional<int>> Number(const Environment& environment, const char* name) {
  const char* text = environment(name);
  if (text == nullptr) return std::nullopt;
  if (int number = 0; absl::SimpleAtoi(text, &number) && number >= 0) return number;
  return InvalidArgument(name, " must be a whole number from 0, not \"", text, "\"");
}

}  // namespace

absl::StatusOr<Placement> ReadPlacement(std::optional<int> index, const Environment& environment) {
  if (index) return Placement{*index, *index};
  for (const Variables& names : kLaunchers) {
    DW_ASSIGN_OR_RETURN(index, Number(environment, names.index));
    if (!index) continue;
    DW_ASSIGN_OR_RETURN(const std::optional<int> local_index,
                        Number(environment, names.local_index));
    DW_ASSIGN_OR_RETURN(const std::optional<int> count, Number(environment, names.count));
    return Placement{*index, local_index.value_or(*index), count};
  }
  return Placement();
}

}  // namespace dreamweir
