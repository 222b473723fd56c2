#pragma once

#include "common/base/seeds.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// Returns the seed from which policies and trainers draw their initial weights.
inline uint64_t WeightSeed(const v1::ExperimentSpec& spec) {
  return DeriveSeed(spec.seed(), "weights");
}

}  // namespace dreamweir::agents
