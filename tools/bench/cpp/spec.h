#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bench {

// Holds the experiment that a benchmark measures, and its environment's spaces.
struct Subject {
  v1::ExperimentSpec spec;
  Spaces spaces;
};

// Loads the experiment from `config` and `overrides`. If `config` is empty, `defaults` are applied
// as overrides before those.
absl::StatusOr<Subject> LoadSubject(const std::string& config,
                                    const std::vector<std::string>& overrides,
                                    std::vector<std::string> defaults);

}  // namespace dreamweir::bench
