#include "common/agents/option_critic/fused_learner.h"

#include <algorithm>

#include "common/nn/kernels/arithmetic.h"

namespace dreamweir::agents::option_critic {

struct FusedLearner::Rows {
  model_free::FusedInputs in;
  const int64_t *previous, *option;
  nn::fused::Matrix one_hot_option;
};

// Holds each row's share of the mean, and V-trace's weight and return.
struct FusedLearner::Targets {
  const float *shares, *weights, *returns;
};

// Without a previous option, `q_previous` and `termination` are 0.
struct FusedLearner::Estimates {
  float value = 0, q_current = 0, q_previous = 0, termination = 0;
};

bool FusedLearner::Handles(const model_free::Experience& experience) const {
  return model_free::FusedInputs::CanRead(actor_.torso, critic_, experience) &&
         nn::fused::PolicyPass::Handles(actor_.trunk, actor_.head);
}

void FusedLearner::Passes::Forward(const Rows& rows, int64_t first, int64_t count) {
  const model_free::FusedInputs& in = rows.in;
  for (int64_t i = 0, row = first; i < count; ++i, ++row) {
    actions.SetInput(i, in.features[row], in.legal(row), rows.option[row]);
    if (row < in.actions.rows) actions.SetAction(i, in.actions[row]);
    choice.SetInput(i, in.features[row]);
    choice.SetAction(i, rows.one_hot_option[row]);
    termination.SetInput(i, in.features[row]);
    q.SetInput(i, in.critic_features[row]);
  }
  actions.Forward(count);
  choice.Forward(count);
  termination.Forward(count);
  q.Forward(count);
}

FusedLearner::Estimates FusedLearner::Passes::Estimate(const Rows& rows, int64_t row,
                                                       int64_t i) const {
  const nn::fused::Matrix values = q.output(0);
  Estimates estimates{.q_current = values[rows.option[row]][i]};
  for (int64_t option = 0; option < values.rows; ++option)
    estimates.value += choice.Probability(i, option) * values[option][i];
  if (const int64_t previous = rows.previous[row]; previous >= 0) {
    estimates.q_previous = values[previous][i];
    estimates.termination = nn::fused::Sigmoid(termination.output(0)[previous][i]);
  }
  return estimates;
}

void FusedLearner::AddGradients(const Rows& rows, const Targets& targets, int64_t first,
                                int64_t count, Passes& passes) const {
  using PerRow = nn::fused::PolicyPass::PerRow;
  passes.Forward(rows, first, count);
  const PerRow log_actions = passes.actions.LogProbabilities();
  const PerRow log_choices = passes.choice.LogProbabilities();
  const PerRow entropies = passes.actions.Entropies();
  const PerRow choice_entropies = passes.choice.Entropies();
  PerRow of_action, of_choice, of_entropy, of_choice_entropy;
  for (int64_t i = 0, row = first; i < count; ++i, ++row) {
    const auto [value, q_current, q_previous, termination] = passes.Estimate(rows, row, i);
    const float share = targets.shares[row];
    const float weight = share * targets.weights[row];
    const float error = q_current - targets.returns[row];
    const float of_ending =
        share * (q_previous - value + static_cast<float>(spec_.deliberation_cost()));
    of_action[i] = weight * error;
    of_choice[i] = weight * (value - targets.returns[row]);
    of_entropy[i] = -share * static_cast<float>(spec_.entropy_scale());
    of_choice_entropy[i] = -share * static_cast<float>(spec_.choice_entropy_scale());
    const float of_q = static_cast<float>(spec_.value_scale()) * weight * error;
    const float of_termination =
        static_cast<float>(spec_.termination_scale()) * of_ending * termination * (1 - termination);
    for (int64_t option = 0; option < actor_.count; ++option) {
      passes.q.output_gradient(0)[option][i] = option == rows.option[row] ? of_q : 0;
      passes.termination.output_gradient(0)[option][i] =
          option == rows.previous[row] ? of_termination : 0;
    }

    Means& means = passes.means;
    means.policy += of_action[i] * log_actions[i];
    means.choice += of_choice[i] * log_choices[i];
    means.value += weight * error * error / 2;
    means.termination += of_ending * termination;
    means.entropy += share * entropies[i];
    means.choice_entropy += share * choice_entropies[i];
  }
  passes.actions.Backward(of_action, of_entropy);
  passes.choice.Backward(of_choice, of_choice_entropy);
  passes.termination.Backward();
  passes.q.Backward();
}

Tensors FusedLearner::TakeLosses() {
  Tensors losses;
  double total = 0;
  const auto take = [&](const char* name, double scale, float Means::* mean) {
    float sum = 0;
    for (Passes& passes : passes_) sum += std::exchange(passes.means.*mean, 0.0f);
    losses[name] = torch::scalar_tensor(sum);
    total += scale * sum;
  };
  take("loss/policy", 1, &Means::policy);
  take("loss/choice", 1, &Means::choice);
  take("loss/value", spec_.value_scale(), &Means::value);
  take("loss/termination", spec_.termination_scale(), &Means::termination);
  take("policy_entropy", -spec_.entropy_scale(), &Means::entropy);
  take("choice_entropy", -spec_.choice_entropy_scale(), &Means::choice_entropy);
  losses["loss/total"] = torch::scalar_tensor(total);
  return losses;
}

Tensors FusedLearner::Learn(const model_free::Experience& experience,
                            const model_free::Recorded& recorded,
                            model_free::Optimizer& optimizer) {
  using nn::fused::ForBlocks;
  using nn::fused::MlpPass;
  while (std::ssize(passes_) < at::get_num_threads()) {
    passes_.push_back({{actor_.trunk, actor_.head},
                       nn::fused::PolicyPass(actor_.choice),
                       MlpPass(actor_.termination),
                       MlpPass(critic_.head())});
  }
  const Tensors& columns = experience.transitions.rows;
  // These index memory, and any client of replay may have written them.
  const Tensor previous = columns.at(kPreviousOption).clamp(-1, actor_.count - 1).contiguous();
  const Tensor option = columns.at(kOption).clamp(0, actor_.count - 1).contiguous();
  const Tensor one_hot_option = actor_.OneHot(option).contiguous();
  const Tensor hidden =
      actor_.torso(experience.inputs, experience.states, actor_.OneHot(previous)).hidden;
  const Rows rows{{hidden, critic_, experience, recorded},
                  previous.const_data_ptr<int64_t>(),
                  option.const_data_ptr<int64_t>(),
                  nn::fused::AsMatrix(one_hot_option)};

  const Tensor arrival = torch::empty(option.sizes());
  const Tensor log_probability = torch::empty(experience.trained.sizes());
  const int64_t trained_rows = log_probability.numel();
  float* arrivals = arrival.data_ptr<float>();
  float* log_probabilities = log_probability.data_ptr<float>();
  ForBlocks(passes_, arrival.numel(), [&](Passes& passes, int64_t first, int64_t count) {
    passes.Forward(rows, first, count);
    for (int64_t row = first; row < first + count; ++row) {
      const Estimates at = passes.Estimate(rows, row, row - first);
      const float goes_on = rows.previous[row] < 0 ? 0 : 1 - at.termination;
      arrivals[row] = at.value + goes_on * (at.q_previous - at.value);
    }
    if (first < trained_rows) {
      std::copy_n(passes.actions.LogProbabilities().begin(), std::min(count, trained_rows - first),
                  log_probabilities + first);
    }
  });

  const rl::VTrace trace = rl::ComputeVTrace(spec_.v_trace(), recorded.steps, arrival,
                                             log_probability - recorded.log_probability);
  const Tensor shares = optimizer.MeanWeights(experience.trained).contiguous();
  const Tensor weights = trace.weights.contiguous();
  const Tensor returns = trace.returns.contiguous();
  const Targets targets{shares.const_data_ptr<float>(), weights.const_data_ptr<float>(),
                        returns.const_data_ptr<float>()};
  optimizer.Step([&] {
    ForBlocks(passes_, trained_rows, [&](Passes& passes, int64_t first, int64_t count) {
      AddGradients(rows, targets, first, count, passes);
    });
    for (Passes& passes : passes_) {
      passes.actions.FlushGradients();
      passes.choice.FlushGradients();
      passes.termination.FlushGradients();
      passes.q.FlushGradients();
    }
  });

  Tensors metrics = TakeLosses();
  metrics["value"] = (returns * shares).sum();
  metrics["termination_rate"] = (columns.at(kEnded).slice(0, 0, -1) * shares).sum();
  return metrics;
}

}  // namespace dreamweir::agents::option_critic
