// Soft actor-critic. docs/agents.md has the equations.
#include <cmath>
#include <numbers>

#include "common/agents/model_free/trainer.h"
#include "common/agents/registry.h"
#include "common/agents/sac/fused_update.h"
#include "common/agents/sac/values.h"

namespace dreamweir::agents::sac {
namespace {

// Returns the row that `steps`, [T, B], names for each step of each sequence.
Tensors RowsAt(Tensors inputs, const Tensor& steps) {
  const int64_t count = steps.size(1);
  const Tensor places = (steps * count + torch::arange(count, steps.options())).flatten();
  for (auto& [name, column] : inputs)
    column = column.flatten(0, 1).index_select(0, places).unflatten(0, steps.sizes());
  return inputs;
}

class Sac final : public model_free::Algorithm {
 public:
  Sac(const model_free::Scopes& scopes, const model_free::NetworkConfig& config)
      : spec_(config.spec.agent().sac()),
        format_(config.format),
        scopes_(scopes),
        actor_(scopes.acting, config),
        critic_encoder_(MakeCriticEncoder(scopes.training, config)),
        critics_(MakeCritics(scopes.training, config)),
        targets_(MakeCritics(scopes.frozen, config)),
        values_(spec_, scopes.acting.device()),
        log_temperature_(
            scopes.training.Constant("log_temperature", 1, std::log(spec_.initial_temperature()))),
        largest_return_(torch::zeros({1}, scopes.acting.device())) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .n = spec_.n_steps(),
            .reads_n_step_returns = true,
            .anneals = spec_.anneal()};
  }

  Tensors statistics() const override { return {{"largest_return", largest_return_}}; }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& noise) override {
    const Tensor largest_return = LargestReturn(experience, optimizer.ranks());
    const Tensors inputs = model_free::SliceSteps(experience.inputs, 0, experience.trained.size(0));
    const model_free::Torso::Output torso = actor_.torso()(inputs, {});
    Steps steps = Bootstraps(experience, largest_return, noise);
    steps.hidden = torso.hidden;
    steps.state = CriticState(torso.hidden, inputs);
    steps.weights = optimizer.MeanWeights(experience.trained).contiguous();
    const Tensor temperature = log_temperature_.detach().exp().squeeze();
    Trainer::Result result{IsFused() ? StepFused(steps, optimizer)
                                     : Step(steps, torso.losses, optimizer)};
    result.metrics["temperature"] = temperature;
    AfterStep(optimizer.applied(), largest_return);
    return result;
  }

 private:
  static std::optional<nn::Encoder> MakeCriticEncoder(const nn::Scope& scope,
                                                      const model_free::NetworkConfig& config) {
    const Spaces own = CriticSpaces(config.format.spaces());
    if (own.observations.empty()) return std::nullopt;
    return nn::Encoder(scope / "critic_encoder", config.encoder(own), own);
  }

  Critics MakeCritics(const nn::Scope& scope, const model_free::NetworkConfig& config) const {
    const int64_t in = actor_.torso().size() + (critic_encoder_ ? critic_encoder_->size() : 0) +
                       format_.codec().width();
    // The two must start apart, or the lower one would be no more careful than either.
    const auto make = [&](int index) {
      return Network(scope / "critic" / index, config, in, spec_.bins(), /*gain=*/0.1);
    };
    return {make(0), make(1)};
  }

  Tensor CriticState(const Tensor& hidden, const Tensors& inputs) const {
    return critic_encoder_ ? nn::Join({hidden, (*critic_encoder_)(inputs)}) : hidden;
  }

  double TargetEntropy() const {
    const double variance = spec_.target_deviation() * spec_.target_deviation();
    return 0.5 * static_cast<double>(format_.codec().width()) *
           std::log(2 * std::numbers::pi * std::numbers::e * variance);
  }

  bool FitsRewardsToAtoms() const { return values_.has_atoms() && spec_.rewards().normalize(); }

  // Returns the largest size of a discounted return in any rank's batches, this one included.
  Tensor LargestReturn(const model_free::Experience& experience, nn::Collective& ranks) const {
    if (!FitsRewardsToAtoms()) return largest_return_;
    const Tensor own = experience.transitions.rows.at(model_free::kDiscountedReturn).abs().max();
    return largest_return_.maximum(ranks.AllGather(own.view({1})).max());
  }

  // Returns the fields of Steps that carry no gradient. The target critics read the encoder's
  // current features, since it has no slow copy.
  Steps Bootstraps(const model_free::Experience& experience, const Tensor& largest_return,
                   const nn::Noise& noise) const {
    const torch::NoGradGuard no_grad;
    const rl::NStepReturns& targets = experience.transitions.targets;
    const Tensors inputs = RowsAt(experience.inputs, targets.bootstrap_rows);
    const Tensor hidden = actor_.torso()(inputs, {}).hidden;
    Tensor returns = targets.returns;
    if (FitsRewardsToAtoms()) {
      const Tensor reach = format_.scaling().ReturnSize().to(torch::kFloat32) * spec_.value_range();
      returns = returns / (largest_return / reach).clamp_min(1);
    }
    const auto draw = [&](const char* name) {
      return noise
          .Generate(name, nn::Noise::Kind::kNormal, {returns.size(0)}, format_.codec().width())
          .contiguous();
    };
    return {.next_hidden = hidden,
            .next_state = CriticState(hidden, inputs),
            .actions = experience.actions,
            .returns = returns.contiguous(),
            .discounts = targets.discounts.contiguous(),
            .noise = draw("action"),
            .next_noise = draw("next_action")};
  }

  Tensor Target(const Steps& steps) const {
    const torch::NoGradGuard no_grad;
    const SquashedSample sample = actor_.Sample(steps.next_hidden, steps.next_noise);
    const Tensor next = nn::Join({steps.next_state, sample.action});
    const Tensor bonus = -log_temperature_.exp() * sample.log_probability;
    return values_.Target(targets_[0](next), targets_[1](next),
                          steps.returns + steps.discounts * bonus, steps.discounts);
  }

  Tensors Step(const Steps& steps, const Tensors& encoder_losses,
               model_free::Optimizer& optimizer) const {
    model_free::Loss loss(steps.weights);
    const Tensor target = Target(steps);
    const Tensor taken = nn::Join({steps.state, steps.actions});
    loss.Add("loss/q", 1,
             values_.Loss(critics_[0](taken), target) + values_.Loss(critics_[1](taken), target));

    const SquashedSample sample = actor_.Sample(steps.hidden.detach(), steps.noise);
    const Tensor chosen = nn::Join({steps.state.detach(), sample.action});
    const Tensor value = values_.Mean(critics_[0].Detached()(chosen))
                             .minimum(values_.Mean(critics_[1].Detached()(chosen)));
    const Tensor temperature = log_temperature_.exp();
    const Tensor entropy = -sample.log_probability.detach();
    loss.Add("loss/policy", 1, temperature.detach() * sample.log_probability - value);
    loss.Add("loss/temperature", 1, temperature * (entropy - TargetEntropy()));
    loss.AddEncoderLosses(encoder_losses);
    loss.Note("value", value);
    loss.Note("policy_entropy", entropy);
    return loss.Minimize(optimizer);
  }

  bool IsFused() const {
    return NetworkPass::Handles(actor_.network()) && !actor_.torso().has_weights() &&
           !(critic_encoder_ && critic_encoder_->has_weights());
  }

  Tensors StepFused(const Steps& steps, model_free::Optimizer& optimizer) {
    if (const int64_t rows = steps.weights.numel(); !fused_ || fused_->rows() != rows)
      fused_.emplace(actor_.network(), critics_, targets_, spec_, rows);
    FusedUpdate& update = *fused_;
    Tensors metrics;
    optimizer.Step(
        [&] { metrics = update.WriteGradients(steps, log_temperature_, TargetEntropy()); });
    return metrics;
  }

  void AfterStep(const Tensor& applied, const Tensor& largest_return) const {
    const torch::NoGradGuard no_grad;
    largest_return_.copy_(torch::where(applied, largest_return, largest_return_));
    actor_.network().NormalizeWeights(applied);
    for (const Network& critic : critics_) critic.NormalizeWeights(applied);
    const Tensor rate = applied.to(torch::kFloat32) * spec_.target_rate();
    for (const auto& [name, target] : scopes_.frozen.parameters())
      target.lerp_(scopes_.training.parameters().at(name), rate);
  }

  const v1::SacSpec spec_;
  const model_free::InputFormat& format_;
  const model_free::Scopes scopes_;
  const Actor actor_;
  const std::optional<nn::Encoder> critic_encoder_;
  const Critics critics_, targets_;
  const Values values_;
  const Tensor log_temperature_;
  const Tensor largest_return_;
  std::optional<FusedUpdate> fused_;
};

std::unique_ptr<Policy> MakeSacPolicy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                      torch::Device device) {
  return std::make_unique<model_free::ModelFreePolicy>(
      spec, spaces, device, model_free::MakeActingNetwork<Actor>, /*state_interval=*/1);
}

}  // namespace

const Agent kAgent = {MakeSacPolicy, model_free::MakeTrainer<Sac>};

}  // namespace dreamweir::agents::sac
