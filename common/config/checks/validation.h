#pragma once

#include <absl/status/status.h>

#include "common/config/resources/memory.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns InvalidArgument unless `name` is safe to use as the name of a directory.
absl::Status CheckName(std::string_view name);

// Checks each value by itself against the schema's bounds and choices.
absl::Status CheckBounds(const v1::ExperimentSpec& spec);

// Checks the values of an experiment whose defaults are filled in. An error's message begins with
// the key at fault.
absl::Status Validate(const v1::ExperimentSpec& spec);

// Checks the values whose validity depends on the environment. Errors are worded as Validate's.
absl::Status CheckFitsSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces);

// Refuses a valid experiment that needs more memory than this machine has, or CUDA in a build
// without it.
absl::Status CheckRunsHere(const v1::ExperimentSpec& spec, const EnvFacts& env);

}  // namespace dreamweir::config
