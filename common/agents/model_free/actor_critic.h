// Declares the networks and losses that the policy-gradient agents share.
#pragma once

#include <string>

#include "common/agents/model_free/critic.h"
#include "common/agents/model_free/pixel_control.h"
#include "common/agents/model_free/policy.h"
#include "common/agents/model_free/trainer.h"
#include "common/nn/distributions/action_head.h"
#include "common/rl/advantages.h"

namespace dreamweir::agents::model_free {

// An actor records its action distribution in these columns. kDistribution has each categorical's
// probabilities, and each Gaussian's means followed by its standard deviations. kUnclippedAction
// exists only if some action is continuous, and has the encoded action before it was clipped.
inline constexpr char kLogProbability[] = "behaviour/log_probability";
inline constexpr char kDistribution[] = "behaviour/distribution";
inline constexpr char kUnclippedAction[] = "behaviour/action";

// Samples an action from `distribution`, or uniformly when collecting with acting.uniform, and
// returns it with the columns above.
ActingNetwork::Choice ChooseAction(const nn::ActionHead& head,
                                   const nn::ActionDistribution& distribution,
                                   const v1::ActingSpec& acting, ActingMode mode,
                                   const nn::Noise& noise);

// Returns the encoded actions of an experience's trained steps, as they were drawn.
Tensor UnclippedActions(const Experience& experience);

// Holds what the actors recorded for an experience's trained steps.
struct Recorded {
  explicit Recorded(const Experience& experience);

  rl::Steps steps;
  Tensor actions;  // These are encoded and unclipped.
  Tensor log_probability;
};

// Puts a policy head on a torso. By itself, it is the acting network of PPO and IMPALA.
class Actor final : public ActingNetwork {
 public:
  Actor(const nn::Scope& scope, const NetworkConfig& network_config,
        const std::string& name = "actor");

  const Torso& torso() const { return torso_; }
  const nn::Mlp& trunk() const { return trunk_; }
  const nn::ActionHead& head() const { return head_; }
  // Returns the policy over the legal actions. `hidden` belongs to the first steps of `inputs`.
  nn::ActionDistribution Distribution(const Tensor& hidden, const Tensors& inputs) const {
    return head_(trunk_(hidden)).Masked(LegalActions(inputs, hidden.size(0)));
  }

  Tensors InitialState(EnvSlice slice) const override { return torso_.InitialState(slice.count); }
  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override;
  std::unique_ptr<FusedPolicy> Fuse(const NetworkConfig& network_config) const override;

 private:
  v1::ActingSpec acting_;
  Torso torso_;
  nn::Mlp trunk_;
  nn::ActionHead head_;
};

// Extends an Actor with the heads that only a learner needs.
struct ActorCritic {
  ActorCritic(const Scopes& scopes, const NetworkConfig& network_config,
              const std::string& name = "actor");

  Tensor Value(const Tensor& hidden, const Tensors& inputs) const {
    return critic(hidden, inputs).squeeze(-1);
  }

  // Adds IMPALA's loss for the rewards of `recorded` to `loss`, with `prefix` before its metrics.
  void AddVTraceLoss(const Experience& experience, const Recorded& recorded,
                     const v1::VTraceSpec& trace, double value_scale, double entropy_scale,
                     const std::string& prefix, Loss& loss) const;

  Actor actor;
  Critic critic;
  PixelHead pixels;
};

}  // namespace dreamweir::agents::model_free
