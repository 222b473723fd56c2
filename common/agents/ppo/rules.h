#pragma once

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::ppo {

// Returns whether PPO's minibatches are made of single steps, and not of whole sequences.
inline bool ShufflesSteps(const v1::PpoSpec& spec) {
  return spec.shuffle_steps() && spec.network().memory() == "none";
}

}  // namespace dreamweir::agents::ppo
