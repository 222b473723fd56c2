// The terms of DreamerV3's loss, as functions of the networks' outputs. None is averaged yet.
#pragma once

#include "common/agents/dreamer_v3/spec.h"
#include "common/nn/action_head.h"
#include "common/nn/categorical.h"
#include "common/nn/returns.h"
#include "common/nn/two_hot.h"

namespace dreamweir::agents::dreamer_v3 {

inline double Discount(const Spec& spec) { return 1 - 1 / spec.discount_horizon(); }

struct KlLosses {
  Tensor kl;              // KL(posterior || prior)
  Tensor dynamics;        // The same, at least free_nats, training only the prior.
  Tensor representation;  // Likewise, training only the posterior.
};

KlLosses BalancedKl(const nn::Categoricals& stoch, const Tensor& posterior_logits,
                    const Tensor& prior_logits, double free_nats);

// What the heads say about imagined states 0 to H. Constants, [H+1, ...].
struct Predictions {
  Tensor reward;
  Tensor continuation;  // A probability, which includes the discount.
  Tensor value;
  Tensor slow_value;
};

// For states 0 to H-1.
struct BehaviourLosses {
  Tensor returns, advantage, log_probability, entropy;
  Tensor actor, critic;  // Weighted by the chance of reaching the state.
};

// `policy`, `actions` and `critic_logits` cover states 0 to H-1; the first two may have their
// leading axes flattened. Updates `normalizer`.
BehaviourLosses ImaginationLosses(const Spec& spec, const nn::TwoHot& two_hot,
                                  const Predictions& predictions,
                                  const nn::ActionDistribution& policy, const Tensor& actions,
                                  const Tensor& critic_logits, nn::ReturnNormalizer& normalizer,
                                  nn::Collective& ranks);

// Towards the returns, and towards the slow critic's mean.
Tensor CriticLoss(const Spec& spec, const nn::TwoHot& two_hot, const Tensor& logits,
                  const Tensor& returns, const Tensor& slow_value);

// Lambda-returns along real rows, [T-1, B], where `values` are the imagined returns from each.
Tensor ReplayReturns(const Spec& spec, const Tensors& rows, const Tensor& values);

}  // namespace dreamweir::agents::dreamer_v3
