#pragma once

#include <absl/status/status.h>

#include "common/config/resources/memory.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// For a name that becomes a directory's.
absl::Status CheckName(std::string_view name);

// Checks each value by itself, against the schema.
absl::Status CheckBounds(const v1::ExperimentSpec& spec);

// Checks the values of an experiment whose defaults are filled in. An error's message begins with
// the key at fault.
absl::Status Validate(const v1::ExperimentSpec& spec);

// The same for the values that are right or wrong only for a given environment.
absl::Status CheckFitsSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces);

// Refuses what is valid, but beyond this build of Dreamweir or this machine's memory.
absl::Status CheckRunsHere(const v1::ExperimentSpec& spec, const EnvFacts& env);

}  // namespace dreamweir::config
