#pragma once

#include "common/base/seeds.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// The seed of the initial weights.
inline uint64_t WeightSeed(const v1::ExperimentSpec& spec) {
  return DeriveSeed(spec.seed(), "weights");
}

}  // namespace dreamweir::agents
