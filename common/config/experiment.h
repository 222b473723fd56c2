// Resolves what the user wrote into an experiment with every default filled in and every value
// checked.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Checks what the schema alone cannot. An error's message should begin with the key at fault.
using ExtraCheck = std::function<absl::Status(const v1::ExperimentSpec&)>;

// Reads `file`, applies `overrides` and the defaults, and validates the result. An InvalidArgument
// error names the place, the key, the value and the remedy.
absl::StatusOr<v1::ExperimentSpec> LoadExperiment(const Path& file,
                                                  const std::vector<std::string>& overrides = {},
                                                  const ExtraCheck& check = nullptr);

// Does what LoadExperiment does, for the contents of a file. Errors call the file `name`.
absl::StatusOr<v1::ExperimentSpec> ParseExperiment(const std::string& text, const std::string& name,
                                                   const std::vector<std::string>& overrides = {},
                                                   const ExtraCheck& check = nullptr);

// Parses the settings that a run or a model was stored with, which may come from an earlier
// release. LoadExperiment uses this for a run's own config.yaml.
absl::StatusOr<v1::ExperimentSpec> ParseStoredExperiment(
    const std::string& text, const std::string& name,
    const std::vector<std::string>& overrides = {}, const ExtraCheck& check = nullptr);

// Updates a stored experiment, which any release may have resolved, to this release's settings.
void Migrate(v1::ExperimentSpec& stored);

// Does what ParseExperiment does, for an experiment that is already a message.
absl::StatusOr<v1::ExperimentSpec> ResolveExperiment(v1::ExperimentSpec spec,
                                                     const std::vector<std::string>& overrides = {},
                                                     const ExtraCheck& check = nullptr);

// Resolves only the replay section, from overrides such as replay.capacity=8GiB.
absl::StatusOr<v1::ReplaySpec> ResolveReplay(const std::vector<std::string>& overrides);

}  // namespace dreamweir::config
