#pragma once

#include "common/agents/dreamer_v3/spec.h"
#include "common/nn/noise.h"
#include "common/nn/rssm_core.h"

namespace dreamweir::agents::dreamer_v3 {

// The recurrent state-space model. Actions are the vectors of an ActionCodec.
class Rssm {
 public:
  Rssm(const nn::Scope& scope, const Spec& spec, int64_t tokens, int64_t action_width);

  // The posteriors along sequences, [T, B, ...]. `actions` are those that led to each step.
  nn::Beliefs Observe(const nn::Latent& initial, const Tensor& tokens, const Tensor& actions,
                      const Tensor& is_first, const nn::Noise& noise) const;

  // Writes a sample of the state after `state` and `action` into `next`. No gradient.
  void Imagine(const nn::Latent& state, const Tensor& action, const Tensor& uniform,
               const nn::Latent& next) const;

  Tensor PriorLogits(const Tensor& deter) const { return prior_(deter); }

  const nn::Categoricals& stoch() const { return core_.stoch; }
  int64_t deter_size() const { return core_.embed_deter.weight.size(0); }

 private:
  // core_ with its weights cut into the parts that the loop needs. Each cut is a node of the graph
  // being recorded, so it cannot be made once and for all.
  nn::RssmCore Core() const;
  Tensor Embed(const Tensor& actions) const { return embed_action_(actions.clamp(-1, 1)); }

  nn::RssmCore core_;
  nn::Layer embed_action_;
  nn::Mlp prior_;
};

}  // namespace dreamweir::agents::dreamer_v3
