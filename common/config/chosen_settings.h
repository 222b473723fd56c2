// Tells the settings that an experiment's author chose from those that follow from the defaults.
#pragma once

#include <map>
#include <string>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::config {

// Returns every key of a resolved experiment that is set, with its value as an override has it.
// The keys `agent` and `dream` name the agent and the dream's model.
std::map<std::string, std::string> AllSettings(const v1::ExperimentSpec& spec);

// Returns those of AllSettings() from which the defaults and presets give all others.
std::map<std::string, std::string> ChosenSettings(const v1::ExperimentSpec& spec);

// Sets the name, the seed and the settings of `status`.
void DescribeSettings(const v1::ExperimentSpec& spec, v1::ExperimentStatus& status);

// Does the same from the run's config.yaml, unless `status` has them or the file is unreadable.
void DescribeStoredSettings(v1::ExperimentStatus& status);

}  // namespace dreamweir::config
