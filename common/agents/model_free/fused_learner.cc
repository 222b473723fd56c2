#include "common/agents/model_free/fused_learner.h"

#include <algorithm>
#include <cmath>

#include "common/nn/kernels/cpu/policy_loss.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::agents::model_free {
namespace {

using nn::fused::Accumulate;
using nn::fused::ForBlocks;
using nn::fused::MlpPass;

// Gives the rows of an Objective without LibTorch's overhead. `weight` is that of each trained row
// in the mean.
struct ObjectiveRows {
  ObjectiveRows(const FusedLearner::Objective& objective, float weight)
      : trained(objective.trained.const_data_ptr<bool>()),
        advantages(objective.advantages.const_data_ptr<float>()),
        returns(objective.returns.const_data_ptr<float>()),
        log_probability(objective.log_probability.defined()
                            ? objective.log_probability.const_data_ptr<float>()
                            : nullptr),
        value_scale(static_cast<float>(objective.value_scale)),
        entropy_scale(static_cast<float>(objective.entropy_scale)),
        clip(objective.clip),
        weight(weight) {}

  const bool* trained;
  const float *advantages, *returns, *log_probability;
  float value_scale, entropy_scale, clip, weight;
};

void AddMeans(const FusedLearner::Means& some, FusedLearner::Means& all) {
  using Means = FusedLearner::Means;
  for (float Means::* mean : {&Means::policy, &Means::value, &Means::entropy, &Means::returns,
                              &Means::kl, &Means::clipped_share}) {
    all.*mean += some.*mean;
  }
}

void AddPolicyGradients(const FusedInputs& in, const ObjectiveRows& objective,
                        std::span<const int64_t> rows, nn::fused::PolicyPass& pass,
                        FusedLearner::Means& means) {
  using PerRow = nn::fused::PolicyPass::PerRow;
  const bool is_clipped = objective.log_probability != nullptr;
  PerRow weights, advantages, earlier;
  for (int64_t i = 0; const int64_t row : rows) {
    pass.SetInput(i, in.features[row], in.legal(row));
    pass.SetAction(i, in.actions[row]);
    weights[i] = objective.trained[row] ? objective.weight : 0;
    advantages[i] = objective.advantages[row];
    earlier[i++] = is_clipped ? objective.log_probability[row] : 0;
    // A large minibatch's rows lie far apart. This arrives during the forward pass.
    __builtin_prefetch(objective.returns + row);
  }
  pass.Forward(std::ssize(rows));
  const PerRow log_probabilities = pass.LogProbabilities();
  const PerRow entropies = pass.Entropies();
  PerRow of_log_probability, of_entropy;
  nn::fused::ForRowsInOrder(0, 1, [&](int64_t /*once*/) DW_INLINE {
    const float clip = objective.clip;
    const float entropy_scale = objective.entropy_scale;
    FusedLearner::Means sums;
    nn::fused::ForLanes(0, std::ssize(rows), [&](int64_t i) DW_INLINE {
      const float weight = weights[i];
      const float log_ratio = log_probabilities[i] - earlier[i];
      const nn::fused::Surrogate surrogate(log_ratio, advantages[i], clip);
      const float plain_slope = -advantages[i];
      of_log_probability[i] = weight * (is_clipped ? surrogate.slope : plain_slope);
      of_entropy[i] = -weight * entropy_scale;
      Accumulate(sums.policy, weight * (is_clipped ? surrogate.loss : log_ratio * plain_slope));
      Accumulate(sums.kl, weight * (surrogate.ratio - 1 - log_ratio));
      Accumulate(sums.clipped_share, std::abs(surrogate.ratio - 1) > clip ? weight : 0);
      Accumulate(sums.entropy, weight * entropies[i]);
    });
    AddMeans(sums, means);
  });
  pass.Backward(of_log_probability, of_entropy);
}

void AddValueGradients(const FusedInputs& in, const ObjectiveRows& objective,
                       std::span<const int64_t> rows, MlpPass& pass, FusedLearner::Means& means) {
  for (int64_t i = 0; i < std::ssize(rows); ++i) pass.SetInput(i, in.critic_features[rows[i]]);
  pass.Forward(std::ssize(rows));
  const float* value = pass.output(0).data;
  float* gradient = pass.output_gradient(0).data;
  for (const int64_t row : rows) {
    const float weight = objective.trained[row] ? objective.weight : 0;
    const float error = *value++ - objective.returns[row];
    *gradient++ = weight * objective.value_scale * error;
    means.value += weight * error * error / 2;
    means.returns += weight * objective.returns[row];
  }
  pass.Backward();
}

}  // namespace

Tensors FusedLearner::Means::Metrics(const Objective& objective) const {
  const double total = policy + objective.value_scale * value - objective.entropy_scale * entropy;
  return {{"loss/policy", torch::scalar_tensor(policy)},
          {"loss/value", torch::scalar_tensor(value)},
          {"loss/total", torch::scalar_tensor(total)},
          {"policy_entropy", torch::scalar_tensor(entropy)},
          {"value", torch::scalar_tensor(returns)}};
}

std::optional<FusedInputs> FusedLearner::Read(const Experience& experience,
                                              const Recorded& recorded) {
  const Actor& actor = model_.actor;
  if (!FusedInputs::CanRead(actor.torso(), model_.critic, experience) ||
      !nn::fused::PolicyPass::Handles(actor.trunk(), actor.head())) {
    return std::nullopt;
  }
  while (std::ssize(passes_) < at::get_num_threads())
    passes_.push_back({{actor.trunk(), actor.head()}, MlpPass(model_.critic.head())});
  return FusedInputs(actor.torso()(experience.inputs, experience.states).hidden, model_.critic,
                     experience, recorded);
}

Tensor FusedLearner::Values(const FusedInputs& in) {
  Tensor values = torch::empty({in.steps + 1, in.sequences});
  float* out = values.data_ptr<float>();
  ForBlocks(passes_, values.numel(), [&](Passes& passes, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) passes.value.SetInput(i, in.critic_features[first + i]);
    passes.value.Forward(count);
    std::copy_n(passes.value.output(0).data, count, out + first);
  });
  return values;
}

Tensor FusedLearner::LogProbability(const FusedInputs& in) {
  Tensor results = torch::empty({in.steps, in.sequences});
  float* out = results.data_ptr<float>();
  ForBlocks(passes_, results.numel(), [&](Passes& passes, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      passes.policy.SetInput(i, in.features[first + i], in.legal(first + i));
      passes.policy.SetAction(i, in.actions[first + i]);
    }
    passes.policy.Forward(count);
    std::copy_n(passes.policy.LogProbabilities().begin(), count, out + first);
  });
  return results;
}

FusedLearner::Means FusedLearner::Step(const FusedInputs& in, const Objective& objective,
                                       std::span<const int64_t> rows, Optimizer& optimizer) {
  Objective dense = objective;
  for (Tensor* column :
       {&dense.trained, &dense.advantages, &dense.returns, &dense.log_probability}) {
    if (column->defined()) *column = column->contiguous();
  }
  const bool* trained = dense.trained.const_data_ptr<bool>();
  const Tensor count =
      torch::scalar_tensor(std::ranges::count_if(rows, [&](int64_t row) { return trained[row]; }));
  optimizer.ranks().AllReduce(count);
  const ObjectiveRows targets(dense, static_cast<float>(optimizer.ranks().size()) /
                                         std::max(1.0f, *count.const_data_ptr<float>()));
  Means means;
  optimizer.Step([&] {
    ForBlocks(passes_, std::ssize(rows), [&](Passes& passes, int64_t first, int64_t size) {
      Means block;
      AddPolicyGradients(in, targets, rows.subspan(first, size), passes.policy, block);
      AddValueGradients(in, targets, rows.subspan(first, size), passes.value, block);
      AddMeans(block, passes.means ? *passes.means : passes.means.emplace());
    });
    for (Passes& passes : passes_) {
      if (!passes.means) continue;
      passes.policy.FlushGradients();
      passes.value.FlushGradients();
      AddMeans(*std::exchange(passes.means, std::nullopt), means);
    }
  });
  return means;
}

}  // namespace dreamweir::agents::model_free
