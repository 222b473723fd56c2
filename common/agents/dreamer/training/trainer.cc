#include "common/agents/dreamer/training/trainer.h"

#include "common/nn/core/device.h"
#include "common/nn/kernels/cuda/products.h"

namespace dreamweir::agents::dreamer {
namespace {

// What the world model predicts badly is replayed more often.
Tensor Priorities(const Observed& observed) {
  const torch::NoGradGuard no_grad;
  Tensor loss = observed.kl.kl + observed.reward_loss;
  for (const auto& [name, reconstruction] : observed.reconstruction_losses)
    loss = loss + reconstruction;
  return loss.mean(0).to(torch::kFloat32).nan_to_num(1, 1, 1).clamp_min(1e-6);
}

// Returns the weight of each row's losses, [T, B], or an undefined tensor if all are equal.
Tensor WeightsOf(const Sequences& sequences, nn::Collective& ranks) {
  const Tensor& importance = sequences.importance;
  if (!sequences.loss_mask.defined())
    return importance.defined() ? importance.expand_as(sequences.rows.at(column::kIsLast))
                                : importance;
  const Tensor counts = sequences.loss_mask.to(torch::kFloat32);
  const Tensor share = counts.mean() / ranks.size();
  ranks.AllReduce(share);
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
    : recipe_(RecipeOf(spec, spaces)),
      sequence_length_(spec.learners().sequence_length()),
      ranks_(ranks),
      model_(MakeModel(spec, spaces, device, /*frozen=*/false)),
      optimizer_(recipe_, parameters_, ranks, spec.learners().bucket_size()),
      frozen_(MakeModel(spec, spaces, device, /*frozen=*/true)),
      normalizer_(recipe_.normalizer, torch::dtype(torch::kFloat32).device(device)) {
  policy_weights_.merge(Tensors(model_.buffers));
  model_weights_ = parameters_;
  model_weights_.merge(Tensors(model_.buffers));
  for (const auto& [name, slow] : slow_parameters_) {
    model_weights_["slow_" + name] = slow.requires_grad_(false);
  }
  state_ = model_weights_;
  state_.insert(optimizer_.state().begin(), optimizer_.state().end());
  if (recipe_.returns != Returns::kOwnStep) state_["return_normalizer/range"] = normalizer_.range();
}

Model DreamerTrainer::MakeModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                torch::Device device, bool frozen) {
  // With the same seed and names, the slow critic starts as a copy.
  const auto scope_of = [&](Tensors& parameters) {
    const nn::Scope scope(parameters, WeightSeed(spec), device,
                          nn::UsesBfloat16(spec.learners().precision(), device));
    return frozen ? scope.Frozen() : scope;
  };
  ActingModel acting(scope_of(parameters_), recipe_, spaces);
  if (!frozen) policy_weights_ = parameters_;
  return {std::move(acting), scope_of(parameters_), scope_of(slow_parameters_), spaces};
}

Sequences DreamerTrainer::SequencesOf(const Batch& batch) const {
  const Tensor actions = model_.actions.Encode(batch.rows);
  if (recipe_.stores_states) {
    Sequences sequences{FromStored(batch.states), actions.slice(0, 0, -1), {}, batch.importance};
    for (const auto& [name, column] : batch.rows) sequences.rows[name] = column.slice(0, 1);
    if (batch.loss_mask.defined()) sequences.loss_mask = batch.loss_mask.slice(0, 1);
    return sequences;
  }
  const int64_t count = actions.size(1);
  Sequences sequences{
      {actions.new_zeros({count, recipe_.deter}), recipe_.latents.Zeros(count, actions.device())},
      actions.roll(1, 0),
      batch.rows,
      batch.importance,
      batch.loss_mask};
  Tensor& is_first = sequences.rows.at(column::kIsFirst);
  is_first = is_first.clone();
  is_first[0].fill_(1);
  return sequences;
}

Objective DreamerTrainer::Evaluate(const Sequences& sequences, const nn::Noise& noise) {
  const nn::gpu::RoundWeightsOnce round_once;
  Objective objective{ObserveSequences(model_, sequences, noise, ranks_)};
  if (model_.actor != nullptr) ActorCriticLosses(objective, sequences.rows, noise);
  TotalLoss(objective, WeightsOf(sequences, ranks_));
  return objective;
}

void DreamerTrainer::ActorCriticLosses(Objective& objective, const Tensors& rows,
                                       const nn::Noise& noise) {
  const nn::Latent& starts = objective.observed.posterior.latent;
  objective.imagined = recipe_.reinforce == 1
                           ? Imagine(model_, starts, noise)
                           : ImagineWithGradients(model_, frozen_, starts, noise);
  objective.behaviour =
      ImaginationLosses(recipe_, model_.scalars, objective.imagined,
                        rows.at(column::kIsTerminal).flatten(), normalizer_, ranks_);
  if (recipe_.scales.replay_critic() == 0) return;

  const Tensor& is_last = rows.at(column::kIsLast);
  const auto all_but_last = [](const Tensor& x) { return x.slice(0, 0, -1); };
  const Tensor& slow = objective.imagined.predictions.slow_value;
  objective.replay_returns =
      ReplayReturns(recipe_, rows, objective.behaviour.returns[0].view_as(is_last));
  objective.replay_critic_loss =
      (all_but_last(is_last) == 0) *
      CriticLoss(recipe_, model_.scalars, model_.critic(all_but_last(objective.observed.features)),
                 objective.replay_returns,
                 slow.defined() ? all_but_last(slow[0].view_as(is_last)) : slow);
}

void DreamerTrainer::TotalLoss(Objective& objective, const Tensor& weights) const {
  std::map<std::string, std::vector<Tensor>> groups;  // Each group has one HarmonyDream weight.
  const auto add = [&](const char* group, const std::string& name, double scale,
                       const Tensor& loss) {
    if (!loss.defined()) return;
    const Tensor mean = loss.dim() == 0 ? loss : Weigh(loss, weights).mean();
    objective.means["loss/" + name] = mean.detach();
    groups[group].push_back(scale * mean);
  };
  const v1::DreamerLossScales& scales = recipe_.scales;
  const Observed& observed = objective.observed;
  const double kl_sum =
      recipe_.harmony ? std::max(1e-30, scales.dynamics() + scales.representation()) : 1;
  for (const auto& [name, loss] : observed.reconstruction_losses)
    add("reconstruction", "reconstruction/" + name, scales.reconstruction(), loss);
  if (recipe_.barlow)
    add("reconstruction", "barlow", recipe_.barlow->scale(), observed.barlow_loss);
  for (const auto& [name, loss] : observed.probe_losses) add("", "reconstruction/" + name, 1, loss);
  add("reward", "reward", scales.reward(), observed.reward_loss);
  add("kl", "dynamics", scales.dynamics() / kl_sum, observed.kl.dynamics);
  add("kl", "representation", scales.representation() / kl_sum, observed.kl.representation);
  add("", "continuation", scales.continuation(), observed.continuation_loss);
  add("", "action_mask", 1, observed.action_mask_loss);
  for (const auto& [name, loss] : observed.encoder_losses) add("", "encoder/" + name, 1, loss);
  add("", "actor", scales.actor(), objective.behaviour.actor);
  add("", "critic", scales.critic(), objective.behaviour.critic);
  add("", "replay_critic", scales.replay_critic(), objective.replay_critic_loss);

  std::vector<Tensor> terms = groups[""];
  for (const char* group : {"reconstruction", "reward", "kl"}) {
    terms.push_back(torch::stack(groups.at(group)).sum());
    if (!recipe_.harmony) continue;
    const Tensor s = model_.harmony.at(group)[0];
    terms.back() = Harmonize(terms.back(), s);
    objective.means[std::string("harmony/") + group] = (-s.detach()).exp();
  }
  objective.total = torch::stack(terms).sum();
}

Trainer::Result DreamerTrainer::Update(const Batch& batch, const nn::Noise& noise) {
  const Tensor earlier_range = normalizer_.range().clone();
  const Tensors earlier_statistics = nn::Clone(model_.buffers);
  model_.normalizer.Update(batch.rows, ranks_);
  const Objective objective = Evaluate(SequencesOf(batch), noise);
  const Tensor gradient_norm = optimizer_.Step(objective.total);
  const Tensor applied = gradient_norm.isfinite().to(torch::kFloat32);
  MoveSlowCritic(applied);
  normalizer_.range().lerp_(earlier_range, 1 - applied);
  nn::CopyIntoUnless(gradient_norm.isfinite(), model_.buffers, earlier_statistics);

  Result result{objective.means};
  if (recipe_.stores_states) result.states = ToStored(objective.observed.posterior.latent);
  if (batch.importance.defined()) result.priorities = Priorities(objective.observed);
  result.metrics.insert({{"loss/total", objective.total.detach()},
                         {"kl", objective.observed.kl.kl.mean()},
                         {"gradient_norm", gradient_norm},
                         {"skipped", 1 - applied}});
  if (model_.actor == nullptr) return result;
  result.metrics.insert({{"policy_entropy", objective.behaviour.entropy.detach().mean()},
                         {"imagined_return", objective.behaviour.returns.mean()}});
  if (recipe_.returns != Returns::kOwnStep) result.metrics["return_scale"] = normalizer_.Scale();
  return result;
}

void DreamerTrainer::MoveSlowCritic(const Tensor& applied) {
  const torch::NoGradGuard no_grad;
  Tensor rate = applied * recipe_.slow.rate;
  if (recipe_.slow.interval > 1) rate = rate * (optimizer_.steps() % recipe_.slow.interval == 0);
  for (const auto& [name, slow] : slow_parameters_) slow.lerp_(parameters_.at(name), rate);
}

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks) {
  return std::make_unique<DreamerTrainer>(spec, spaces, device, ranks);
}

}  // namespace dreamweir::agents::dreamer
