#include "common/agents/option_critic/fused_learner.h"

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

void FusedLearner::Passes::Forward(const model_free::FusedInputs& in, int64_t first,
                                   int64_t count) {
  const auto run = [&](auto& pass, nn::fused::Matrix features) {
    for (int64_t i = 0; i < count; ++i) pass.SetInput(i, features[first + i]);
    pass.Forward(count);
  };
  run(actions, in.features);
  run(choice, in.features);
  run(termination, in.features);
  run(q, in.critic_features);
}

FusedLearner::Estimates FusedLearner::Passes::Select(const Rows& rows, int64_t row, int64_t i) {
  actions.Select(i, rows.in.legal(row), rows.option[row]);
  choice.Select(i, nullptr);
  const nn::fused::Matrix values = q.output(0);
  Estimates estimates{.q_current = values[rows.option[row]][i]};
  for (int64_t option = 0; option < values.rows; ++option)
    estimates.value += choice.Probability(option) * values[option][i];
  if (const int64_t previous = rows.previous[row]; previous >= 0) {
    estimates.q_previous = values[previous][i];
    estimates.termination = nn::fused::Sigmoid(termination.output(0)[previous][i]);
  }
  return estimates;
}

void FusedLearner::SetGradients(const Rows& rows, const Targets& targets, int64_t row, int64_t i,
                                Passes& passes) const {
  const auto [value, q_current, q_previous, termination] = passes.Select(rows, row, i);
  const float share = targets.shares[row];
  const float weight = share * targets.weights[row];
  const float error = q_current - targets.returns[row];
  const float of_choice = weight * (value - targets.returns[row]);
  const float of_ending =
      share * (q_previous - value + static_cast<float>(spec_.deliberation_cost()));

  Means& means = passes.means;
  means.policy += weight * error * passes.actions.LogProbability(rows.in.actions[row]);
  means.choice += of_choice * passes.choice.LogProbability(rows.one_hot_option[row]);
  means.value += weight * error * error / 2;
  means.termination += of_ending * termination;
  means.entropy += share * passes.actions.Entropy();
  means.choice_entropy += share * passes.choice.Entropy();

  passes.actions.SetGradient(rows.in.actions[row], weight * error,
                             -share * static_cast<float>(spec_.entropy_scale()));
  passes.choice.SetGradient(rows.one_hot_option[row], of_choice,
                            -share * static_cast<float>(spec_.choice_entropy_scale()));
  const float of_q = static_cast<float>(spec_.value_scale()) * weight * error;
  const float of_termination =
      static_cast<float>(spec_.termination_scale()) * of_ending * termination * (1 - termination);
  for (int64_t option = 0; option < actor_.count; ++option) {
    passes.q.output_gradient(0)[option][i] = option == rows.option[row] ? of_q : 0;
    passes.termination.output_gradient(0)[option][i] =
        option == rows.previous[row] ? of_termination : 0;
  }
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
    passes.Forward(rows.in, first, count);
    for (int64_t row = first; row < first + count; ++row) {
      const Estimates at = passes.Select(rows, row, row - first);
      const float goes_on = rows.previous[row] < 0 ? 0 : 1 - at.termination;
      arrivals[row] = at.value + goes_on * (at.q_previous - at.value);
      if (row < trained_rows)
        log_probabilities[row] = passes.actions.LogProbability(rows.in.actions[row]);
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
      passes.Forward(rows.in, first, count);
      for (int64_t i = 0; i < count; ++i) SetGradients(rows, targets, first + i, i, passes);
      passes.actions.Backward();
      passes.choice.Backward();
      passes.termination.Backward();
      passes.q.Backward();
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
