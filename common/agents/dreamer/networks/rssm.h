#pragma once

#include <memory>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/layers/rssm_core.h"

namespace dreamweir::agents::dreamer {

// The recurrent state-space model. Actions are the vectors of an ActionCodec.
class Rssm {
 public:
  virtual ~Rssm() = default;

  // The posteriors along sequences, [T, B, ...]. `actions` are those that led to each step.
  virtual nn::Posterior Observe(const nn::Latent& initial, const Tensor& tokens,
                                const Tensor& actions, const Tensor& is_first,
                                const nn::Noise& noise) const = 0;

  // The recurrent state after `state` and `action`.
  virtual Tensor Advance(const nn::Latent& state, const Tensor& action) const = 0;
  // The parameters of the latents that go with it.
  Tensor Prior(const Tensor& deter) const { return prior_(deter); }

  // Writes a sample of the state after `state` and `action` into `next`. No gradient.
  void Imagine(const nn::Latent& state, const Tensor& action, const Tensor& noise,
               const nn::Latent& next) const {
    const torch::NoGradGuard no_grad;
    AdvanceInto(state, action, next.deter);
    next.sample.copy_(latents_.Sample(prior_(next.deter), noise));
  }

  const Latents& latents() const { return latents_; }

 protected:
  Rssm(const nn::Scope& scope, const Recipe& recipe)
      : latents_(recipe.latents),
        prior_(nn::Mlp::WithOutput(scope / "prior", recipe.deter, recipe.core_width,
                                   recipe.layers.prior(), recipe.norm_eps,
                                   latents_.parameter_count())) {}

  // It reads the recurrent state followed by the tokens.
  nn::Mlp MakePosterior(const nn::Scope& scope, const Recipe& recipe, int64_t tokens) const {
    return nn::Mlp::WithOutput(scope / "posterior", recipe.deter + tokens, recipe.core_width,
                               recipe.layers.posterior(), recipe.norm_eps,
                               latents_.parameter_count());
  }

 private:
  virtual void AdvanceInto(const nn::Latent& state, const Tensor& action,
                           const Tensor& next) const {
    next.copy_(Advance(state, action));
  }

  Latents latents_;
  nn::Mlp prior_;
};

// For Core::kBlockGru, whose loop is fused, and for the other cores.
std::unique_ptr<Rssm> MakeBlockRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens,
                                    int64_t action_width);
std::unique_ptr<Rssm> MakeDenseRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens,
                                    int64_t action_width);

}  // namespace dreamweir::agents::dreamer
