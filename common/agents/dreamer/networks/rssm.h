#pragma once

#include <memory>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/layers/rssm_core.h"

namespace dreamweir::agents::dreamer {

// Defines the interface of a recurrent state-space model (RSSM). Actions are the vectors of an
// ActionCodec.
class Rssm {
 public:
  virtual ~Rssm() = default;

  // Returns the posterior at each step of a batch of sequences, [T, B, ...]. `tokens` is the
  // encoder's output, and `actions` holds the action that led to each step.
  virtual nn::Posterior Observe(const nn::Latent& initial, const Tensor& tokens,
                                const Tensor& actions, const Tensor& is_first,
                                const nn::Noise& noise) const = 0;

  // Returns the deterministic state that follows `state` and `action`.
  virtual Tensor Advance(const nn::Latent& state, const Tensor& action) const = 0;
  // Returns the parameters of the prior over the stochastic state, given the deterministic one.
  Tensor Prior(const Tensor& deter) const { return prior_(deter); }

  // Takes one step from `state` with `action`, samples the prior, and writes the new state to
  // `next`. It records no gradient.
  void Imagine(const nn::Latent& state, const Tensor& action, const Tensor& noise,
               const nn::Latent& next) const;

  const Latents& latents() const { return latents_; }

 protected:
  Rssm(const nn::Scope& scope, const Recipe& recipe)
      : latents_(recipe.latents),
        prior_(nn::Mlp::WithOutput(scope / "prior", recipe.deter, recipe.core_width,
                                   recipe.layers.prior(), recipe.norm_eps,
                                   latents_.parameter_count())) {}

  // Creates the posterior network, which reads the deterministic state followed by the tokens.
  nn::Mlp MakePosterior(const nn::Scope& scope, const Recipe& recipe, int64_t tokens) const {
    return nn::Mlp::WithOutput(scope / "posterior", recipe.deter + tokens, recipe.core_width,
                               recipe.layers.posterior(), recipe.norm_eps,
                               latents_.parameter_count());
  }

 private:
  // Writes the deterministic part of the next state, also to its features if it has any.
  virtual void AdvanceInto(const nn::Latent& state, const Tensor& action,
                           const nn::Latent& next) const;

  Latents latents_;
  nn::Mlp prior_;
};

// MakeBlockRssm() serves Core::kBlockGru, whose loop is fused. MakeDenseRssm() serves the other
// cores.
std::unique_ptr<Rssm> MakeBlockRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens,
                                    int64_t action_width);
std::unique_ptr<Rssm> MakeDenseRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens,
                                    int64_t action_width);

}  // namespace dreamweir::agents::dreamer
