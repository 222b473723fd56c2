// Turns the module that agent.NAME.encoder names into a graph, in a Python process.
#pragma once

#include <absl/status/statusor.h>

#include <stop_token>
#include <string>

#include "common/config/resources/memory.h"
#include "common/formats/encoder_file.h"

namespace dreamweir::encoders {

// The setting has this value if dreamweir.train was given a class or a function.
inline constexpr char kPickled[] = "python:pickled";

struct ExportOptions {
  std::string pickle;  // If set, the factory is in this file, and the setting only names it.
  std::stop_token stop;
};

// Returns the exported encoder, or null if the experiment names none. It runs the user's code,
// seeded by the experiment. A module that cannot work is refused with InvalidArgument.
absl::StatusOr<SharedEncoder> ExportEncoder(const v1::ExperimentSpec& spec,
                                            const config::EnvFacts& env,
                                            const ExportOptions& options = {});

}  // namespace dreamweir::encoders
