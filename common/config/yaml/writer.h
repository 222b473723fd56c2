#pragma once

#include <string>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Returns the keys that are set, as YAML. Reading the result gives `spec` back.
std::string ToYaml(const v1::ExperimentSpec& spec);

// Returns the keys that are set, as a JSON object with sizes in bytes.
std::string ToJson(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
