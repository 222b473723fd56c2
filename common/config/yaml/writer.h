#pragma once

#include <string>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// The keys that are set. Reading the result gives `spec` back.
std::string ToYaml(const v1::ExperimentSpec& spec);

// The same as a JSON object, with sizes in bytes.
std::string ToJson(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
