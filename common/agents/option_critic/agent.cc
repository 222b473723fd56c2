#include "common/agents/option_critic/fused_learner.h"
#include "common/agents/registry.h"

namespace dreamweir::agents::option_critic {
namespace {

class OptionCritic final : public model_free::Algorithm {
 public:
  OptionCritic(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().option_critic()),
        actor_(scopes.acting, network_config),
        critic_(scopes.training / "q", network_config, actor_.torso.size(), spec_.options()),
        pixels_(scopes.training, network_config, actor_.torso.size()) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .max_weight_lag = spec_.max_weight_lag(),
            .anneals = spec_.anneal()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    const auto trained = [](const Tensor& x) { return x.slice(0, 0, -1); };
    const Tensors& rows = experience.transitions.rows;
    model_free::Recorded recorded(experience);
    const Tensor ended = trained(rows.at(kEnded));
    recorded.steps.rewards = recorded.steps.rewards - spec_.deliberation_cost() * ended;
    if (fused_.Handles(experience)) return {fused_.Learn(experience, recorded, optimizer)};

    const Tensor previous = actor_.OneHot(rows.at(kPreviousOption));
    const Tensor option = actor_.OneHot(trained(rows.at(kOption)));
    const auto torso = actor_.torso(experience.inputs, experience.states, previous);
    const Tensor& hidden = torso.hidden;

    const nn::ActionDistribution options = actor_.Options(hidden);
    const Tensor q = critic_(hidden, experience.inputs);
    const Tensor value = (options.factors()[0].location.softmax(-1) * q).sum(-1).detach();
    const Tensor q_previous = (q * previous).sum(-1).detach();
    const Tensor termination = actor_.Termination(hidden, previous);
    // The value on arriving in the previous option. Without one, β is 0 by its mask but counts
    // as 1.
    const Tensor arrival = value + (previous.sum(-1) - termination.detach()) * (q_previous - value);

    const nn::ActionDistribution actions =
        actor_.Actions(trained(hidden), option, experience.inputs);
    const Tensor log_probability = actions.LogProbability(recorded.actions);
    const rl::VTrace targets = rl::ComputeVTrace(spec_.v_trace(), recorded.steps, arrival,
                                                 log_probability - recorded.log_probability);
    const Tensor q_current = (trained(q) * option).sum(-1);
    const auto advantage = [&](const Tensor& baseline) {
      return targets.weights * (targets.returns - baseline.detach());
    };
    const Tensor log_choice =
        (trained(options.factors()[0].location).log_softmax(-1) * option).sum(-1);

    model_free::Loss loss(optimizer.MeanWeights(experience.trained));
    loss.Add("loss/policy", 1, -log_probability * advantage(q_current));
    loss.Add("loss/choice", 1, -log_choice * advantage(trained(value)));
    loss.Add("loss/value", spec_.value_scale(),
             targets.weights * (q_current - targets.returns).square() / 2);
    loss.Add("loss/termination", spec_.termination_scale(),
             trained(termination * (q_previous - value + spec_.deliberation_cost())));
    loss.Add("policy_entropy", -spec_.entropy_scale(), actions.Entropy());
    loss.Add("choice_entropy", -spec_.choice_entropy_scale(), trained(options.Entropy()));
    pixels_.AddLoss(trained(hidden), experience.actions, experience.pixel_returns, loss);
    loss.AddEncoderLosses(torso.losses);
    loss.Note("value", targets.returns);
    loss.Note("termination_rate", ended);
    return {loss.Minimize(optimizer)};
  }

 private:
  v1::OptionCriticSpec spec_;
  OptionActor actor_;
  model_free::Critic critic_;
  model_free::PixelHead pixels_;
  FusedLearner fused_{spec_, actor_, critic_};
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<OptionActor>,
                      model_free::MakeTrainer<OptionCritic>};

}  // namespace dreamweir::agents::option_critic
