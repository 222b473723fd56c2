// From what the user wrote to an experiment with every default filled in and every value checked.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// A check that needs more than the schema. Its message should begin with the key at fault.
using ExtraCheck = std::function<absl::Status(const v1::ExperimentSpec&)>;

// InvalidArgument names the place, the key, the value and the remedy.
absl::StatusOr<v1::ExperimentSpec> LoadExperiment(const Path& file,
                                                  const std::vector<std::string>& overrides = {},
                                                  const ExtraCheck& check = nullptr);

// The same for the contents of a file, which errors call `name`.
absl::StatusOr<v1::ExperimentSpec> ParseExperiment(const std::string& text, const std::string& name,
                                                   const std::vector<std::string>& overrides = {},
                                                   const ExtraCheck& check = nullptr);

// The same for the settings that a run or a model was stored with, which may be an earlier
// release's. LoadExperiment reads a run's own config.yaml so.
absl::StatusOr<v1::ExperimentSpec> ParseStoredExperiment(
    const std::string& text, const std::string& name,
    const std::vector<std::string>& overrides = {}, const ExtraCheck& check = nullptr);

// Brings a stored experiment that has been resolved by any release up to this one.
void Migrate(v1::ExperimentSpec& stored);

// The same as ParseExperiment for an experiment that came as a message.
absl::StatusOr<v1::ExperimentSpec> ResolveExperiment(v1::ExperimentSpec spec,
                                                     const std::vector<std::string>& overrides = {},
                                                     const ExtraCheck& check = nullptr);

// Only the replay section, from overrides such as replay.capacity=8GiB.
absl::StatusOr<v1::ReplaySpec> ResolveReplay(const std::vector<std::string>& overrides);

}  // namespace dreamweir::config
