#pragma once

#include <memory>

#include "common/agents/policy.h"
#include "common/nn/core/noise.h"
#include "common/nn/distributions/action_codec.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// A uniformly random action for each sequence, as a vector.
inline Tensor RandomAction(const nn::ActionCodec& codec, const nn::Noise& noise) {
  return codec.Nearest(2 * noise.Generate("random", nn::Noise::Kind::kUniform, {}, codec.width()) -
                       1);
}

// The action that an actor carries out in place of `action`, [count, width].
inline Tensor Explore(const v1::ExplorationSpec& spec, const nn::ActionCodec& codec,
                      const Tensor& action, const nn::Noise& noise) {
  const Tensor jitter = noise.Generate("jitter", nn::Noise::Kind::kNormal, {}, codec.width());
  const Tensor strays = noise.Generate("strays", nn::Noise::Kind::kUniform, {}, 1) < spec.epsilon();
  return torch::where(codec.is_continuous(), action.add(jitter, spec.noise()).clamp(-1, 1),
                      torch::where(strays, RandomAction(codec, noise), action));
}

// `policy`, but that it collects with a random action at the rate `epsilon`. It remembers the
// action that was taken.
std::unique_ptr<Policy> WithRandomActions(std::unique_ptr<Policy> policy, const Spaces& spaces,
                                          double epsilon);

}  // namespace dreamweir::agents
