// Advantage actor-critic (A2C). docs/extending.md shows this file.
#include "common/agents/model_free/actor_critic.h"
#include "common/agents/registry.h"

namespace dreamweir::agents::a2c {
namespace {

class A2c final : public model_free::Algorithm {
 public:
  A2c(const model_free::Scopes& scopes, const model_free::NetworkConfig& config)
      : spec_(config.spec.agent().a2c()), model_(scopes, config) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(), .max_weight_lag = spec_.max_weight_lag()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    // The inputs have one row more than the trained steps, whose value is the bootstrap.
    const auto torso = model_.actor.torso()(experience.inputs, experience.states);
    const Tensor all_values = model_.Value(torso.hidden, experience.inputs);
    const Tensor hidden = torso.hidden.slice(0, 0, -1);
    const Tensor values = all_values.slice(0, 0, -1);

    const model_free::Recorded recorded(experience);
    const Tensor advantages = rl::Gae(recorded.steps, all_values, spec_.lambda());
    const Tensor returns = values.detach() + advantages;
    const nn::ActionDistribution policy = model_.actor.Distribution(hidden, experience.inputs);

    model_free::Loss loss(optimizer.MeanWeights(experience.trained));
    loss.Add("loss/policy", 1, -policy.LogProbability(recorded.actions) * advantages);
    loss.Add("loss/value", spec_.value_scale(), (values - returns).square() / 2);
    loss.Add("policy_entropy", -spec_.entropy_scale(), policy.Entropy());
    loss.AddEncoderLosses(torso.losses);
    loss.Note("value", returns);
    model_.pixels.AddLoss(hidden, experience.actions, experience.pixel_returns, loss);
    return {loss.Minimize(optimizer)};
  }

 private:
  v1::A2cSpec spec_;
  model_free::ActorCritic model_;
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<model_free::Actor>, model_free::MakeTrainer<A2c>};

}  // namespace dreamweir::agents::a2c
