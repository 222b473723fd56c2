#include <absl/functional/function_ref.h>

#include <algorithm>
#include <optional>

#include "common/agents/model_free/fused_learner.h"
#include "common/agents/ppo/rules.h"
#include "common/agents/registry.h"
#include "common/rl/policy_loss.h"

namespace dreamweir::agents::ppo {
namespace {

using model_free::FusedInputs;
using model_free::FusedLearner;

// The most that a step counts for when it has become likelier since it was collected.
constexpr double kMostImportance = 2;

// Sequences, with what stays fixed during an update.
struct Minibatch {
  // Applies `change` to each tensor that is [T, B, ...].
  Minibatch Map(absl::FunctionRef<Tensor(const Tensor&)> change) const {
    Minibatch part = *this;
    for (auto& [name, input] : part.inputs) input = change(input);
    for (Tensor* column :
         {&part.trained, &part.actions, &part.clipped_actions, &part.log_probability,
          &part.advantages, &part.returns, &part.pixel_returns}) {
      if (column->defined()) *column = change(*column);
    }
    return part;
  }

  Minibatch Select(const Tensor& sequences) const {
    Minibatch part = Map([&](const Tensor& x) { return x.index_select(1, sequences); });
    part.states = nn::Select(states, sequences);
    return part;
  }

  // Each step as a sequence of its own, in the order of the sequences. There must be no states.
  Minibatch AsSteps() const {
    return Map([](const Tensor& x) { return x.transpose(0, 1).flatten(0, 1).unsqueeze(0); });
  }

  Tensors inputs, states;
  Tensor trained, actions, clipped_actions;
  Tensor log_probability;  // Under the policy around which ratios are clipped.
  Tensor advantages, returns, pixel_returns;
};

// To a mean of 0 and a deviation of 1 over all ranks.
Tensor Standardize(const Tensor& values, const Tensor& mean_weights, nn::Collective& ranks) {
  const auto mean = [&](const Tensor& x) {
    Tensor sum = (x * mean_weights).sum() / ranks.size();
    ranks.AllReduce(sum);
    return sum;
  };
  const Tensor centred = values - mean(values);
  return centred / (mean(centred.square()).sqrt() + 1e-8);
}

// Without a bonus, choices settle before the policy has met the better ones. A continuous action's
// entropy has no upper bound, so a bonus would keep widening it.
double EntropyScaleOf(const v1::PpoSpec& spec, const nn::ActionCodec& codec) {
  if (spec.has_entropy_scale()) return spec.entropy_scale();
  const auto is_discrete = [](const auto& part) { return !part.space.continuous(); };
  return std::ranges::all_of(codec.parts(), is_discrete) ? 0.01 : 0;
}

class Ppo final : public model_free::Algorithm {
 public:
  Ppo(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().ppo()),
        entropy_scale_(EntropyScaleOf(spec_, network_config.format.codec())),
        model_(scopes, network_config) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .steps_per_update = int64_t{spec_.epochs()} * spec_.minibatches(),
            .max_weight_lag = spec_.max_weight_lag(),
            .anneals = spec_.anneal()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& noise) override {
    const model_free::Recorded recorded(experience);
    const std::optional<FusedInputs> fused = fused_.Read(experience, recorded);
    const auto [whole, explained_variance] = Prepare(experience, recorded, fused, optimizer);
    const Tensor remaining = optimizer.adam().Remaining().to(torch::kFloat32);
    const Tensor clip =
        spec_.clip() * (spec_.anneal_clip() ? remaining : torch::ones_like(remaining));
    const Tensor order = spec_.minibatches() > 1
                             ? Shuffle(noise, ShufflesSteps(spec_) ? whole.trained.size(0) : 1)
                             : Tensor();
    Tensors metrics = fused ? RunFusedEpochs(*fused, whole, order, clip.item<float>(), optimizer)
                            : RunEpochs(whole, order, clip, optimizer);
    metrics["explained_variance"] = explained_variance;
    return {metrics};
  }

 private:
  struct Prepared {
    Minibatch whole;
    Tensor explained_variance;
  };

  Prepared Prepare(const model_free::Experience& experience, const model_free::Recorded& recorded,
                   const std::optional<FusedInputs>& fused,
                   const model_free::Optimizer& optimizer) {
    const torch::NoGradGuard no_grad;
    const Tensor hidden =
        fused ? Tensor() : model_.actor.torso()(experience.inputs, experience.states).hidden;
    const Tensor all_values =
        fused ? fused_.Values(*fused) : model_.Value(hidden, experience.inputs);
    const Tensor values = all_values.slice(0, 0, -1);
    const Tensor advantages = rl::Gae(recorded.steps, all_values, spec_.lambda());
    Minibatch whole{.inputs = model_free::SliceSteps(experience.inputs, 0, -1),
                    .states = experience.states,
                    .trained = experience.trained,
                    .actions = recorded.actions,
                    .clipped_actions = experience.actions,
                    .log_probability = recorded.log_probability,
                    .advantages = advantages,
                    .returns = values + advantages,
                    .pixel_returns = experience.pixel_returns};
    if (spec_.normalize_advantages()) {
      whole.advantages =
          Standardize(advantages, optimizer.MeanWeights(experience.trained), optimizer.ranks());
    }
    if (spec_.decoupled()) {
      whole.log_probability =
          fused ? fused_.LogProbability(*fused)
                : model_.actor.Distribution(hidden.slice(0, 0, -1), experience.inputs)
                      .LogProbability(recorded.actions);
      whole.advantages *=
          (whole.log_probability - recorded.log_probability).exp().clamp_max(kMostImportance);
    }
    return {whole, rl::ExplainedVariance(values, whole.returns, experience.trained)};
  }

  // [epochs, parts / minibatches, minibatches], where each sequence has so many `parts`. Each group
  // of neighbours is dealt out at random, one to a minibatch, so that the minibatches do not depend
  // on the ranks.
  Tensor Shuffle(const nn::Noise& noise, int64_t parts) const {
    const int64_t count = spec_.minibatches();
    const Tensor keys =
        noise.Generate("minibatches", nn::Noise::Kind::kUniform, {spec_.epochs()}, parts)
            .view({spec_.epochs(), -1, count});
    const Tensor places = keys.argsort(/*stable=*/true, -1);
    return places + torch::arange(keys.size(1), places.options()).unsqueeze(1) * count;
  }

  Tensors RunEpochs(const Minibatch& sequences, const Tensor& order, const Tensor& clip,
                    model_free::Optimizer& optimizer) const {
    const Minibatch whole = ShufflesSteps(spec_) ? sequences.AsSteps() : sequences;
    const Tensor weights = optimizer.MeanWeights(whole.trained);
    Tensors metrics;
    for (int epoch = 0; epoch < spec_.epochs(); ++epoch) {
      for (int index = 0; index < spec_.minibatches(); ++index) {
        const Minibatch part =
            order.defined() ? whole.Select(order[epoch].select(1, index)) : whole;
        const bool last = epoch + 1 == spec_.epochs() && index + 1 == spec_.minibatches();
        metrics = Step(part, order.defined() ? optimizer.MeanWeights(part.trained) : weights, clip,
                       last, optimizer);
      }
    }
    return metrics;
  }

  // Returns the rows that RunEpochs() would select, as [epochs * minibatches, rows].
  Tensor MinibatchRows(const Tensor& order, torch::IntArrayRef shape) const {
    const Tensor rows = torch::arange(shape[0] * shape[1]);
    if (!order.defined()) return rows.expand({spec_.epochs(), -1});
    const Tensor parts = rows.view(shape).t().reshape({-1, ShufflesSteps(spec_) ? 1 : shape[0]});
    return parts.index_select(0, order.transpose(1, 2).flatten())
        .view({spec_.epochs() * spec_.minibatches(), -1});
  }

  Tensors RunFusedEpochs(const FusedInputs& inputs, const Minibatch& whole, const Tensor& order,
                         float clip, model_free::Optimizer& optimizer) {
    const FusedLearner::Objective objective{.trained = whole.trained,
                                            .advantages = whole.advantages,
                                            .returns = whole.returns,
                                            .value_scale = spec_.value_scale(),
                                            .entropy_scale = entropy_scale_,
                                            .log_probability = whole.log_probability,
                                            .clip = clip};
    const Tensor rows = MinibatchRows(order, whole.trained.sizes());
    FusedLearner::Means means;
    for (int64_t i = 0; i < rows.size(0); ++i) {
      const std::span part(rows.const_data_ptr<int64_t>() + i * rows.stride(0), rows.size(1));
      means = fused_.Step(inputs, objective, part, optimizer);
    }
    Tensors metrics = means.Metrics(objective);
    metrics["kl"] = torch::scalar_tensor(means.kl);
    metrics["clipped_share"] = torch::scalar_tensor(means.clipped_share);
    return metrics;
  }

  Tensors Step(const Minibatch& part, const Tensor& weights, const Tensor& clip, bool with_notes,
               model_free::Optimizer& optimizer) const {
    const model_free::Torso::Output torso = model_.actor.torso()(part.inputs, part.states);
    const Tensor& hidden = torso.hidden;
    const nn::ActionDistribution policy = model_.actor.Distribution(hidden, part.inputs);
    const Tensor log_ratio = policy.LogProbability(part.actions) - part.log_probability;

    model_free::Loss loss(weights, with_notes);
    loss.Add("loss/policy", 1, rl::ClippedLoss(log_ratio, part.advantages, clip));
    loss.Add(
        "loss/value", spec_.value_scale(),
        torch::mse_loss(model_.Value(hidden, part.inputs), part.returns, at::Reduction::None) / 2);
    if (entropy_scale_ > 0 || with_notes)
      loss.Add("policy_entropy", -entropy_scale_, policy.Entropy());
    model_.pixels.AddLoss(hidden, part.clipped_actions, part.pixel_returns, loss);
    loss.AddEncoderLosses(torso.losses);
    if (with_notes) {
      const Tensor ratio = rl::Ratios(log_ratio.detach());
      loss.Note("value", part.returns);
      loss.Note("kl", ratio - 1 - log_ratio);
      loss.Note("clipped_share", (ratio - 1).abs() > clip);
    }
    return loss.Minimize(optimizer);
  }

  v1::PpoSpec spec_;
  double entropy_scale_;
  model_free::ActorCritic model_;
  FusedLearner fused_{model_};
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<model_free::Actor>, model_free::MakeTrainer<Ppo>};

}  // namespace dreamweir::agents::ppo
