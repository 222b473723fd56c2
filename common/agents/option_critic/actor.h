#pragma once

#include "common/agents/model_free/actor_critic.h"
#include "common/nn/distributions/categorical.h"

namespace dreamweir::agents::option_critic {

// An actor records these columns.
inline constexpr char kOption[] = "option/current";           // int64, also in the actor's state
inline constexpr char kPreviousOption[] = "option/previous";  // int64; -1 at an episode's start
inline constexpr char kEnded[] = "option/ended";  // uint8: the previous option ended here

// Holds what acting needs. Its networks take options as one-hot vectors, and all zeros for none.
class OptionActor final : public model_free::ActingNetwork {
 public:
  OptionActor(const nn::Scope& scope, const model_free::NetworkConfig& network_config);

  Tensor OneHot(const Tensor& options) const { return nn::OneHot(options.unsqueeze(-1), count); }

  // These return π_ω, π_Ω and β(ω).
  nn::ActionDistribution Actions(const Tensor& hidden, const Tensor& option,
                                 const Tensors& inputs) const {
    return head(trunk(hidden), option).Masked(model_free::LegalActions(inputs, hidden.size(0)));
  }
  nn::ActionDistribution Options(const Tensor& hidden) const {
    return nn::ActionDistribution({{choice(hidden)}});
  }
  Tensor Termination(const Tensor& hidden, const Tensor& option) const {
    return (termination(hidden).sigmoid() * option).sum(-1);
  }

  Tensors InitialState(EnvSlice slice) const override;
  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override;
  std::unique_ptr<FusedPolicy> Fuse(const model_free::NetworkConfig& network_config) const override;

  const int64_t count;
  const model_free::Torso torso;
  const nn::Mlp trunk;
  const nn::ActionHead head;
  const nn::Mlp choice, termination;

 private:
  v1::ActingSpec acting_;
  torch::Device device_;
};

}  // namespace dreamweir::agents::option_critic
