#pragma once

#include <memory>

#include "common/agents/policy.h"
#include "common/nn/core/noise.h"
#include "common/nn/distributions/action_codec.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

// Returns a uniformly random encoded action for each environment.
// `legal` is from ActionCodec::Legal(), here and below.
inline Tensor RandomAction(const nn::ActionCodec& codec, const Tensor& legal,
                           const nn::Noise& noise) {
  return codec.NearestLegal(
      2 * noise.Generate("random", nn::Noise::Kind::kUniform, {}, codec.width()) - 1, legal);
}

// Returns `action`, [count, width], with Gaussian noise on its continuous entries, and with its
// discrete ones replaced at random with probability epsilon.
inline Tensor Explore(const v1::ExplorationSpec& spec, const nn::ActionCodec& codec,
                      const Tensor& action, const Tensor& legal, const nn::Noise& noise) {
  const Tensor jitter = noise.Generate("jitter", nn::Noise::Kind::kNormal, {}, codec.width());
  const Tensor strays = noise.Generate("strays", nn::Noise::Kind::kUniform, {}, 1) < spec.epsilon();
  return torch::where(codec.is_continuous(), action.add(jitter, spec.noise()).clamp(-1, 1),
                      torch::where(strays, RandomAction(codec, legal, noise), action));
}

// Wraps `policy` so that it takes a random action with probability `epsilon` when it collects. The
// policy's state records the action that was really taken.
std::unique_ptr<Policy> WithRandomActions(std::unique_ptr<Policy> policy, const Spaces& spaces,
                                          double epsilon);

}  // namespace dreamweir::agents
