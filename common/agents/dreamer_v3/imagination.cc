#include "common/agents/dreamer_v3/imagination.h"

#include <ATen/Parallel.h>

namespace dreamweir::agents::dreamer_v3 {
namespace {

// How many states to take through all layers at a time. On a CPU, small models run fastest on as
// many as stay in the cache; large ones are better off reading their weights only once.
int64_t BlockRows(const Tensor& deter) {
  constexpr int64_t kCachedFloats = 96 * 1024;
  constexpr int64_t kLargestBlockedState = 1024;
  if (!deter.is_cpu() || deter.size(-1) > kLargestBlockedState) return deter.numel();
  return kCachedFloats / deter.size(-1) * at::get_num_threads();
}

// Rows of the flattened trajectories. Autograd does not see that they share memory with the rest,
// so that writing later states does not void the ones that the actor has read.
nn::Latent Rows(const nn::Latent& states, int64_t first, int64_t count) {
  return {states.deter.narrow(0, first, count).variable_data(),
          states.classes.narrow(0, first, count).variable_data()};
}

// All heads but the critic, which needs gradients.
void Predict(const Model& model, const nn::Latent& state, int64_t first, const Predictions& out) {
  const torch::NoGradGuard no_grad;
  const auto write = [&](const Tensor& all, const Tensor& values) {
    all.view(-1).narrow(0, first, values.size(0)).copy_(values);
  };
  write(out.reward, model.two_hot.Mean(model.reward(state.deter, state.classes)));
  write(out.slow_value, model.two_hot.Mean(model.slow_critic(state.deter, state.classes)));
  write(out.continuation, model.continuation(state.deter, state.classes).squeeze(-1).sigmoid());
}

Tensor Trajectory(const Tensor& starts, int64_t horizon) {
  const Tensor first = starts.detach().flatten(0, 1);
  Tensor all = first.new_empty({horizon + 1, first.size(0), first.size(1)});
  all[0].copy_(first);
  return all;
}

}  // namespace

Imagined Imagine(const Model& model, const nn::Latent& starts, const nn::Noise& noise) {
  const int64_t horizon = model.spec.imagination_horizon();
  const nn::Latent states{Trajectory(starts.deter, horizon), Trajectory(starts.classes, horizon)};
  const nn::Latent flat{states.deter.flatten(0, 1), states.classes.flatten(0, 1)};
  const int64_t rollouts = states.deter.size(1);
  const int64_t leading[] = {horizon, starts.deter.size(0)};
  const Tensor action_noise = model.action_head.DrawNoise(noise, leading).flatten(0, 2);
  const Tensor state_noise =
      noise.Draw("prior", nn::Noise::Kind::kUniform, leading, model.rssm.stoch().variables)
          .flatten(0, 2);

  const auto per_state = [&] { return states.deter.new_empty({horizon + 1, rollouts}); };
  Predictions predictions{
      .reward = per_state(), .continuation = per_state(), .slow_value = per_state()};
  std::vector<nn::ActionDistribution> policies;
  std::vector<Tensor> actions;
  const int64_t block = BlockRows(states.deter);
  for (int64_t step = 0; step <= horizon; ++step) {
    for (int64_t offset = 0; offset < rollouts; offset += block) {
      const int64_t first = step * rollouts + offset;
      const int64_t count = std::min(block, rollouts - offset);
      const nn::Latent state = Rows(flat, first, count);
      Predict(model, state, first, predictions);
      if (step == horizon) continue;
      policies.push_back(model.Actor(state));
      actions.push_back(policies.back().Sample(action_noise.narrow(0, first, count)));
      model.rssm.Imagine(state, actions.back(), state_noise.narrow(0, first, count),
                         Rows(flat, first + rollouts, count));
    }
  }

  const Tensor critic_logits =
      model.critic(states.deter.slice(0, 0, horizon), states.classes.slice(0, 0, horizon));
  const Tensor last_logits =
      model.critic(states.deter.slice(0, horizon), states.classes.slice(0, horizon));
  predictions.value =
      torch::cat({model.two_hot.Mean(critic_logits), model.two_hot.Mean(last_logits)});
  return {states, predictions, critic_logits, nn::ActionDistribution::Concatenate(policies),
          torch::cat(actions)};
}

}  // namespace dreamweir::agents::dreamer_v3
