#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::bench {

// The experiment of a bench command. With no CONFIG, it starts from `defaults`, and `config` is
// empty or the first override.
absl::StatusOr<v1::ExperimentSpec> LoadSpec(const std::string& config,
                                            const std::vector<std::string>& overrides,
                                            std::vector<std::string> defaults);

}  // namespace dreamweir::bench
