#include "common/agents/dreamer/training/imagination.h"

#include <ATen/record_function.h>
#include <absl/functional/function_ref.h>

#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/cuda/products.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::agents::dreamer {
namespace {

bool IsSmallOnACpu(const Tensor& deter) { return deter.is_cpu() && deter.size(-1) <= 1024; }

// How many states to take through all layers at a time. On a CPU, small models run fastest on as
// many as stay in the cache; large ones are better off reading their weights only once.
int64_t BlockRows(const Tensor& deter) {
  constexpr int64_t kCachedFloats = 256 * 1024;
  if (!IsSmallOnACpu(deter)) return deter.numel();
  return kCachedFloats / deter.size(-1) * at::get_num_threads();
}

// Calls visit(begin, end), which must record no gradients, for parts of the states in `deter`. A
// small model's operations are too short to share among threads, so each thread takes a part.
void ShareRows(const Tensor& deter, absl::FunctionRef<void(int64_t, int64_t)> visit) {
  constexpr int64_t kFewestRows = 64;
  if (!IsSmallOnACpu(deter) || !nn::fused::Handles(deter)) return visit(0, deter.size(0));
  at::parallel_for(0, deter.size(0), kFewestRows, visit);
}

// Returns rows of the flattened trajectories. Autograd does not see that they share memory with the
// rest, so that writing later states does not invalidate the ones that the actor has read.
nn::Latent Rows(const nn::Latent& states, int64_t first, int64_t count) {
  return {states.deter.narrow(0, first, count).variable_data(),
          states.sample.narrow(0, first, count).variable_data()};
}

// Runs all heads but the critic, which needs gradients.
void Predict(const Model& model, const nn::Latent& state, int64_t first, const Predictions& out) {
  const auto write = [&](const Tensor& all, const Tensor& values) {
    all.view(-1).narrow(0, first, values.size(0)).copy_(values);
  };
  write(out.reward, model.Reward(state));
  write(out.slow_value, model.scalars.Mean(model.slow_critic(state.deter, state.sample)));
  write(out.continuation, model.Continuation(state));
}

Tensor Trajectory(const Tensor& starts, int64_t horizon) {
  const Tensor first = starts.detach().flatten(0, 1);
  Tensor all = first.new_empty({horizon + 1, first.size(0), first.size(1)});
  all[0].copy_(first);
  return all;
}

// Each [H, T * B, ...].
struct ImaginationNoise {
  ImaginationNoise(const Model& model, const nn::Latent& starts, const nn::Noise& noise) {
    const int64_t leading[] = {model.recipe.horizon, starts.deter.size(0)};
    actions = model.actor->head.GenerateNoise(noise, leading).flatten(1, 2);
    states = model.recipe.latents.GenerateNoise(noise, "prior", leading).flatten(1, 2);
  }

  Tensor actions, states;
};

Tensor Critic(const Model& model, const nn::Latent& states, int64_t first, int64_t end) {
  return model.critic(states.deter.slice(0, first, end), states.sample.slice(0, first, end));
}

bool HasTargetCritic(const Recipe& recipe) {
  return recipe.returns == Returns::kOwnStep && recipe.slow.interval > 0;
}

// Completes `predictions`, given the critic's `outputs` for all states but the `last`.
void AddValues(const Model& model, const Tensor& outputs, const nn::Latent& last,
               Predictions& predictions) {
  const torch::NoGradGuard no_grad;
  if (HasTargetCritic(model.recipe)) {
    predictions.value = std::exchange(predictions.slow_value, {});
    return;
  }
  predictions.value = torch::cat({model.scalars.Mean(outputs.detach()),
                                  model.scalars.Mean(model.critic(last.deter, last.sample))});
}

// On a GPU, the loop runs only what the next state depends on. The heads then run once on all
// states, so that their weights and the states are each read only once.
Imagined ImagineOnGpu(const Model& model, const nn::Latent& starts, const nn::Noise& noise) {
  const int64_t horizon = model.recipe.horizon;
  const nn::Latent states{Trajectory(starts.deter, horizon), Trajectory(starts.sample, horizon)};
  const int64_t rollouts = states.deter.size(1), deter = states.deter.size(2);
  const bool bfloat16 = model.critic.layers[0].bfloat16;
  const Tensor features =
      states.deter.new_empty({horizon + 1, rollouts, deter + model.recipe.latents.size()},
                             bfloat16 ? torch::kBFloat16 : torch::kFloat32);
  features[0].slice(1, 0, deter).copy_(states.deter[0]);
  features[0].slice(1, deter).copy_(model.recipe.latents.Vector(states.sample[0]));
  const ImaginationNoise draws(model, starts, noise);

  std::vector<Tensor> actions, masks;
  for (int64_t step = 0; step < horizon; ++step) {
    const torch::NoGradGuard no_grad;
    const auto at = [&](int64_t t) {
      return nn::Latent{states.deter[t], states.sample[t], features[t]};
    };
    const nn::Latent seen{features[step]};
    masks.push_back(model.PredictLegal(seen));
    actions.push_back((*model.actor)(seen).Masked(masks.back()).Sample(draws.actions[step]));
    model.rssm->Imagine(at(step), actions.back(), draws.states[step], at(step + 1));
  }

  const Tensor all = features.flatten(0, 1);
  nn::Mlp reward = model.reward, continuation = model.continuation, critic = model.critic,
          slow_critic = model.slow_critic;
  Actor actor = *model.actor;
  nn::gpu::ShareFirstProduct({&reward, &continuation, &critic, &slow_critic, &actor.trunk}, all);
  const auto by_step = [&](const Tensor& rows) { return rows.unflatten(0, {-1, rollouts}); };
  const Tensor acted = all.slice(0, 0, horizon * rollouts);
  const Tensor outputs = by_step(critic(acted));
  const nn::ActionDistribution policy =
      actor({acted}).Masked(masks[0].defined() ? torch::cat(masks) : Tensor());

  const torch::NoGradGuard no_grad;
  Predictions predictions{.reward = model.scalars.Mean(by_step(reward(all))),
                          .continuation = continuation.layers.empty()
                                              ? model.Continuation(states)
                                              : by_step(continuation(all)).squeeze(-1).sigmoid(),
                          .slow_value = model.scalars.Mean(by_step(slow_critic(all)))};
  AddValues(model, outputs, {features.slice(0, horizon)}, predictions);
  return {states, predictions, outputs, policy, torch::cat(actions)};
}

}  // namespace

Imagined Imagine(const Model& model, const nn::Latent& starts, const nn::Noise& noise) {
  RECORD_USER_SCOPE("imagination");
  if (nn::gpu::Handles(starts.deter) && !model.recipe.latents.gaussian())
    return ImagineOnGpu(model, starts, noise);
  const int64_t horizon = model.recipe.horizon;
  const nn::Latent states{Trajectory(starts.deter, horizon), Trajectory(starts.sample, horizon)};
  const nn::Latent flat{states.deter.flatten(0, 1), states.sample.flatten(0, 1)};
  const int64_t rollouts = states.deter.size(1);
  const ImaginationNoise draws(model, starts, noise);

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
      if (step < horizon) {
        policies.push_back((*model.actor)(state).Masked(model.PredictLegal(state)));
        actions.push_back(policies.back().Sample(draws.actions[step].narrow(0, offset, count)));
      }
      ShareRows(state.deter, [&](int64_t begin, int64_t end) {
        const torch::NoGradGuard no_grad;
        const nn::Latent part = Rows(flat, first + begin, end - begin);
        Predict(model, part, first + begin, predictions);
        if (step == horizon) return;
        model.rssm->Imagine(part, actions.back().slice(0, begin, end),
                            draws.states[step].slice(0, offset + begin, offset + end),
                            Rows(flat, first + rollouts + begin, end - begin));
      });
    }
  }

  const Tensor outputs = Critic(model, states, 0, horizon);
  AddValues(model, outputs, {states.deter.slice(0, horizon), states.sample.slice(0, horizon)},
            predictions);
  return {states, predictions, outputs, nn::ActionDistribution::Concatenate(policies),
          torch::cat(actions)};
}

Imagined ImagineWithGradients(const Model& model, const Model& frozen, const nn::Latent& starts,
                              const nn::Noise& noise) {
  RECORD_USER_SCOPE("imagination");
  const Recipe& recipe = model.recipe;
  const ImaginationNoise draws(model, starts, noise);
  std::vector<Tensor> deters = {starts.deter.detach().flatten(0, 1)};
  std::vector<Tensor> samples = {starts.sample.flatten(0, 1)};
  std::vector<Tensor> vectors = {recipe.latents.Vector(samples[0])};
  std::vector<nn::ActionDistribution> policies;
  std::vector<Tensor> actions;
  for (int64_t step = 0; step < recipe.horizon; ++step) {
    const nn::Latent state{deters.back().detach(), samples.back()};
    policies.push_back((*model.actor)(state).Masked(model.PredictLegal(state)));
    actions.push_back(policies.back().SampleWithGradient(draws.actions[step]));
    deters.push_back(frozen.rssm->Advance({deters.back(), vectors.back()}, actions.back()));
    std::tie(samples.emplace_back(), vectors.emplace_back()) =
        recipe.latents.SampleWithGradient(frozen.rssm->Prior(deters.back()), draws.states[step]);
  }

  const Tensor deter = torch::stack(deters);
  const nn::Latent states{deter.detach(), torch::stack(samples)};
  const nn::Latent features{torch::cat({deter, torch::stack(vectors)}, -1)};
  const nn::Mlp& critic = HasTargetCritic(recipe) ? frozen.slow_critic : frozen.critic;
  Predictions predictions{frozen.Reward(features), frozen.Continuation(features),
                          frozen.scalars.Mean(critic(features.deter))};
  if (recipe.slow.scale > 0)
    predictions.slow_value = frozen.scalars.Mean(frozen.slow_critic(states.deter, states.sample));
  return {states, predictions, Critic(model, states, 0, recipe.horizon),
          nn::ActionDistribution::Concatenate(policies), torch::cat(actions)};
}

}  // namespace dreamweir::agents::dreamer
