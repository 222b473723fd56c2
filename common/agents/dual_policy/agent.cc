#include "common/agents/model_free/actor_critic.h"
#include "common/agents/registry.h"

namespace dreamweir::agents::dual_policy {
namespace {

// The explorer collects and the task policy is evaluated. Both advance at every step.
class DualActor final : public model_free::ActingNetwork {
 public:
  DualActor(const nn::Scope& scope, const model_free::NetworkConfig& network_config)
      : explorer_(scope, network_config, "explorer"), task_(scope, network_config, "task") {}

  Tensors InitialState(EnvSlice slice) const override {
    Tensors state = explorer_.InitialState(slice);
    state.merge(task_.InitialState(slice));
    return state;
  }

  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override {
    const bool collects = mode == ActingMode::kCollect;
    const Choice explorer = explorer_.Choose(inputs, state, mode, noise);
    const Choice task = task_.Choose(inputs, state, collects ? ActingMode::kSample : mode, noise);
    Choice choice = collects ? explorer : task;
    choice.columns["task/distribution"] = task.columns.at(model_free::kDistribution);
    return choice;
  }

 private:
  model_free::Actor explorer_, task_;
};

// Random network distillation: an observation is novel while one network cannot predict what
// another, which is never trained, makes of it.
class Novelty {
 public:
  Novelty(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config,
          const v1::NoveltySpec& spec)
      : spec_(spec),
        target_(scopes.frozen / "novelty" / "target", network_config, spec.features()),
        predictor_(scopes.training / "novelty" / "predictor", network_config, spec.features()),
        moments_(torch::zeros(3, torch::dtype(torch::kFloat64).device(scopes.frozen.device()))) {}

  // Of the observation that each step leads to.
  Tensor Errors(const model_free::Experience& experience) const {
    const Tensors next = model_free::SliceSteps(experience.inputs, 1);
    return (predictor_(next) - target_(next)).square().mean(-1);
  }

  // The errors over the running deviation of their returns, which they update.
  Tensor Bonuses(const Tensor& errors, const rl::Steps& steps, nn::Collective& ranks) {
    const torch::NoGradGuard no_grad;
    const Tensor returns = rl::SumBackwards(errors * steps.trained, steps.discounts * steps.trained)
                               .to(torch::kFloat64);
    const Tensor sums =
        torch::stack({steps.trained.sum(torch::kFloat64), returns.sum(), returns.square().sum()});
    ranks.AllReduce(sums);
    moments_.copy_(torch::where(sums.isfinite().all(), moments_ * spec_.decay() + sums, moments_));
    const Tensor means = moments_ / moments_[0].clamp_min(1);
    return errors / (means[2] - means[1].square()).clamp_min(1e-16).sqrt();
  }

  // The decayed count, sum and sum of squares of those returns.
  const Tensor& moments() const { return moments_; }

 private:
  struct Network {
    Network(const nn::Scope& scope, const model_free::NetworkConfig& network_config,
            int64_t features)
        : encoder(scope / "encoder", network_config.encoder(network_config.format.spaces()),
                  network_config.format.spaces()),
          head(network_config.Head(scope, encoder.size(), features)) {}
    Tensor operator()(const Tensors& inputs) const { return head(encoder(inputs)); }

    nn::Encoder encoder;
    nn::Mlp head;
  };

  v1::NoveltySpec spec_;
  Network target_, predictor_;
  Tensor moments_;
};

class DualPolicy final : public model_free::Algorithm {
 public:
  DualPolicy(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().dual_policy()),
        explorer_(scopes, network_config, "explorer"),
        task_(scopes, network_config, "task"),
        novelty_(scopes, network_config, spec_.novelty()) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .max_weight_lag = spec_.max_weight_lag(),
            .anneals = spec_.anneal()};
  }

  Tensors statistics() const override { return {{"novelty/moments", novelty_.moments()}}; }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    model_free::Loss loss(optimizer.MeanWeights(experience.trained));
    const Tensor errors = novelty_.Errors(experience);
    loss.Add("loss/novelty", spec_.novelty().loss_scale(), errors);

    const Tensor earlier_moments = novelty_.moments().clone();
    const model_free::Recorded task(experience);
    model_free::Recorded exploration = task;
    const Tensor bonuses = novelty_.Bonuses(errors, task.steps, optimizer.ranks());
    exploration.steps.rewards = bonuses + spec_.explorer_reward_scale() * task.steps.rewards;
    loss.Note("explorer/bonus", bonuses);
    explorer_.AddVTraceLoss(experience, exploration, spec_.v_trace(), spec_.value_scale(),
                            spec_.explorer_entropy_scale(), "explorer/", loss);
    task_.AddVTraceLoss(experience, task, spec_.v_trace(), spec_.value_scale(),
                        spec_.entropy_scale(), "", loss);
    Trainer::Result result{loss.Minimize(optimizer)};
    novelty_.moments().copy_(
        torch::where(optimizer.applied(), novelty_.moments(), earlier_moments));
    return result;
  }

 private:
  v1::DualPolicySpec spec_;
  model_free::ActorCritic explorer_, task_;
  Novelty novelty_;
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<DualActor>, model_free::MakeTrainer<DualPolicy>};

}  // namespace dreamweir::agents::dual_policy
