#include "common/agents/dreamer_v3/trainer.h"

#include "common/nn/device.h"

namespace dreamweir::agents::dreamer_v3 {
namespace {

// What the world model predicts badly is replayed more often.
Tensor Priorities(const Observed& observed) {
  const torch::NoGradGuard no_grad;
  Tensor loss = observed.kl.kl + observed.reward_loss;
  for (const auto& [name, reconstruction] : observed.reconstruction_losses)
    loss = loss + reconstruction;
  return loss.mean(0).to(torch::kFloat32).nan_to_num(1, 1, 1).clamp_min(1e-6);
}

// What each row's losses are multiplied by, [T, B]. Undefined if all count alike.
Tensor WeightsOf(const Sequences& sequences, nn::Collective& ranks) {
  const Tensor& importance = sequences.importance;
  if (!sequences.rows.contains(column::kIsContext))
    return importance.defined() ? importance.expand_as(sequences.rows.at(column::kIsLast))
                                : importance;
  const Tensor counts = (sequences.rows.at(column::kIsContext) == 0).to(torch::kFloat32);
  const Tensor share = counts.mean() / ranks.size();
  ranks.Sum(share);
  return (importance.defined() ? counts * importance : counts) / share.clamp_min(1e-9);
}

// `loss` has one or more terms for each row, or one for each but the last.
Tensor Weigh(const Tensor& loss, const Tensor& weights) {
  if (!weights.defined()) return loss;
  if (loss.numel() < weights.numel()) return loss * weights.slice(0, 0, -1);
  return loss.reshape({-1, weights.numel()}) * weights.flatten();
}

}  // namespace

DreamerTrainer::DreamerTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                               torch::Device device, nn::Collective& ranks)
    : sequence_length_(spec.learners().sequence_length()),
      ranks_(ranks),
      model_(MakeModel(spec, spaces, device)),
      flat_(parameters_),
      averager_(flat_, ranks, spec.learners().bucket_size()),
      optimizer_(model_.spec.optimizer(), flat_),
      normalizer_(model_.spec.return_normalizer(), flat_.values().options()) {
  model_weights_ = parameters_;
  for (const auto& [name, slow] : slow_parameters_) {
    model_weights_["slow_" + name] = slow.requires_grad_(false);
  }
  state_ = model_weights_;
  state_.insert(optimizer_.state().begin(), optimizer_.state().end());
  state_["return_normalizer/range"] = normalizer_.range();
}

Model DreamerTrainer::MakeModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                torch::Device device) {
  const bool bfloat16 = nn::UsesBfloat16(spec.learners().precision(), device);
  const nn::Scope scope(parameters_, WeightSeed(spec), device, bfloat16);
  ActingModel acting(scope, spec.agent().dreamer_v3(), spaces);
  policy_weights_ = parameters_;
  // With the same seed and names, the slow critic starts as a copy.
  return {std::move(acting), scope, nn::Scope(slow_parameters_, WeightSeed(spec), device, bfloat16),
          spec.agent().dreamer_v3(), spaces};
}

Objective DreamerTrainer::Evaluate(const Sequences& sequences, const nn::Noise& noise) {
  const Spec& spec = model_.spec;
  Observed observed = ObserveSequences(model_, sequences, noise);
  Imagined imagined = Imagine(model_, observed.posterior.latent, noise);
  BehaviourLosses behaviour =
      ImaginationLosses(spec, model_.two_hot, imagined.predictions, imagined.policy,
                        imagined.actions, imagined.critic_logits, normalizer_, ranks_);

  const Tensor& is_last = sequences.rows.at(column::kIsLast);
  const auto all_but_last = [](const Tensor& x) { return x.slice(0, 0, -1); };
  const Tensor returns = ReplayReturns(spec, sequences.rows, behaviour.returns[0].view_as(is_last));
  const Tensor replay_loss =
      (all_but_last(is_last) == 0) *
      CriticLoss(spec, model_.two_hot, model_.critic(all_but_last(observed.features)), returns,
                 all_but_last(imagined.predictions.slow_value[0].view_as(is_last)));

  Objective objective{std::move(observed), std::move(imagined), std::move(behaviour), returns,
                      replay_loss};
  AddUp(objective, WeightsOf(sequences, ranks_));
  return objective;
}

void DreamerTrainer::AddUp(Objective& objective, const Tensor& weights) const {
  std::vector<Tensor> terms;
  const auto add = [&](const std::string& name, double scale, const Tensor& loss) {
    const Tensor mean = Weigh(loss, weights).mean();
    objective.means["loss/" + name] = mean.detach();
    terms.push_back(scale * mean);
  };
  const v1::DreamerLossScales& scales = model_.spec.loss_scales();
  const Observed& observed = objective.observed;
  for (const auto& [name, loss] : observed.reconstruction_losses) {
    add("reconstruction/" + name, scales.reconstruction(), loss);
  }
  add("reward", scales.reward(), observed.reward_loss);
  add("continuation", scales.continuation(), observed.continuation_loss);
  add("dynamics", scales.dynamics(), observed.kl.dynamics);
  add("representation", scales.representation(), observed.kl.representation);
  add("actor", scales.actor(), objective.behaviour.actor);
  add("critic", scales.critic(), objective.behaviour.critic);
  add("replay_critic", scales.replay_critic(), objective.replay_critic_loss);
  objective.total = torch::stack(terms).sum();
}

Trainer::Result DreamerTrainer::Update(const Batch& batch, const nn::Noise& noise) {
  Sequences sequences{FromStored(batch.states), model_.actions.Encode(batch.rows).slice(0, 0, -1)};
  for (const auto& [name, column] : batch.rows) sequences.rows[name] = column.slice(0, 1);
  sequences.importance = batch.importance;

  const Tensor earlier_range = normalizer_.range().clone();
  const Objective objective = Evaluate(sequences, noise);
  averager_.Backward(objective.total);
  const Tensor gradient_norm = optimizer_.Step();
  const Tensor applied = gradient_norm.isfinite().to(torch::kFloat32);
  MoveSlowCritic(applied);
  normalizer_.range().lerp_(earlier_range, 1 - applied);

  Result result{objective.means, ToStored(objective.observed.posterior.latent)};
  if (batch.importance.defined()) result.priorities = Priorities(objective.observed);
  result.metrics.insert({{"loss/total", objective.total.detach()},
                         {"kl", objective.observed.kl.kl.mean()},
                         {"policy_entropy", objective.behaviour.entropy.detach().mean()},
                         {"imagined_return", objective.behaviour.returns.mean()},
                         {"return_scale", normalizer_.Scale()},
                         {"gradient_norm", gradient_norm},
                         {"skipped", 1 - applied}});
  return result;
}

void DreamerTrainer::MoveSlowCritic(const Tensor& applied) {
  const torch::NoGradGuard no_grad;
  const Tensor rate = applied * model_.spec.slow_critic_rate();
  for (const auto& [name, slow] : slow_parameters_) slow.lerp_(parameters_.at(name), rate);
}

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks) {
  return std::make_unique<DreamerTrainer>(spec, spaces, device, ranks);
}

}  // namespace dreamweir::agents::dreamer_v3
