// Turns a sweep's command line into its experiments.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/local_experiment.h"

namespace dreamweir::cli {

// Parses the value of --seeds, such as 0-4 or 1,5,9.
absl::StatusOr<std::vector<int64_t>> ParseSeeds(const std::string& text);

// Splits A,B at the commas that are outside brackets and quotes.
std::vector<std::string> SplitValues(std::string_view text);

struct PlannedRun {
  std::vector<std::string> assignments;  // Each is KEY=VALUE from the grid, as it was typed.
  std::string label;                     // It becomes a part of the run's id.
  LocalExperiment experiment;
};

// Resolves each combination of the grid's values, for each seed. Each of `grid` is KEY=A,B. All
// combinations come up for one seed before any does for the next. One invalid combination refuses
// the whole sweep.
absl::StatusOr<std::vector<PlannedRun>> PlanSweep(const ConfigOptions& options,
                                                  const std::vector<std::string>& grid,
                                                  const std::string& seeds);

}  // namespace dreamweir::cli
