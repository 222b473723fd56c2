// DreamerV3's networks. The heads read the recurrent state followed by the one-hot latents.
#pragma once

#include "common/agents/dreamer_v3/decoder.h"
#include "common/agents/dreamer_v3/rssm.h"
#include "common/agents/weight_seed.h"
#include "common/nn/action_head.h"
#include "common/nn/two_hot.h"

namespace dreamweir::agents::dreamer_v3 {

// Those that acting needs.
struct ActingModel {
  ActingModel(const nn::Scope& scope, const Spec& spec, const Spaces& spaces);

  nn::ActionDistribution Actor(const nn::Latent& state) const {
    return action_head(actor_trunk(state.deter, state.classes));
  }

  nn::ActionCodec actions;
  nn::Encoder encoder;
  Rssm rssm;
  nn::Mlp actor_trunk;
  nn::ActionHead action_head;
};

struct Model : ActingModel {
  // The slow critic's parameters go to `slow_scope`, under the same names as the critic's.
  Model(ActingModel acting, const nn::Scope& scope, const nn::Scope& slow_scope, const Spec& spec,
        const Spaces& spaces);

  Spec spec;
  Decoder decoder;
  nn::TwoHot two_hot;
  nn::Mlp reward, continuation, critic, slow_critic;
};

// The compact form in which replay keeps a state, and back.
Tensors ToStored(const nn::Latent& state);
nn::Latent FromStored(const Tensors& stored);

}  // namespace dreamweir::agents::dreamer_v3
