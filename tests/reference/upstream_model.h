// Translates the official DreamerV3's configuration and parameters, as the reference files give
// them.
#pragma once

#include "common/data/space.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {

v1::ExperimentSpec SpecFor(const Json& config);
Spaces SpacesFor(const Json& config);

// Returns the official name of one of our parameters.
std::string UpstreamName(const std::string& ours);

// Converts an official parameter or gradient to our layout.
Tensor InOurLayout(const Tensor& upstream);

}  // namespace dreamweir::test
