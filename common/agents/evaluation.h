#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <stop_token>

#include "common/data/weights.h"
#include "common/nn/tensors.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::agents {

// Plays evaluation.episodes fresh episodes with `weights`. The same seed gives the same result.
absl::StatusOr<v1::Evaluation> Evaluate(const v1::ExperimentSpec& spec, const Weights& weights,
                                        uint64_t seed, torch::Device device = torch::kCPU,
                                        const std::stop_token& stop = {});

}  // namespace dreamweir::agents
