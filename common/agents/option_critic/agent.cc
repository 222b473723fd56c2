#include "common/agents/model_free/actor_critic.h"
#include "common/agents/registry.h"
#include "common/nn/distributions/categorical.h"

namespace dreamweir::agents::option_critic {
namespace {

constexpr char kOption[] = "option/current";           // int64, also in the actor's state
constexpr char kPreviousOption[] = "option/previous";  // int64; -1 at an episode's start
constexpr char kEnded[] = "option/ended";              // uint8: the previous option ended here

// What acting needs. Options are one-hot, and all zeros for none.
class OptionActor final : public model_free::ActingNetwork {
 public:
  OptionActor(const nn::Scope& scope, const model_free::NetworkConfig& network_config)
      : acting_(network_config.acting),
        count_(network_config.spec.agent().option_critic().options()),
        device_(scope.device()),
        torso_(scope, "actor", network_config, count_),
        trunk_(network_config.Trunk(scope / "policy", torso_.size())),
        head_(scope / "policy" / "output", network_config.TrunkWidth(torso_.size()),
              network_config.format.codec(), count_, network_config.policy_style()),
        choice_(network_config.Head(scope / "choice", torso_.size(), count_, 0.01)),
        termination_(network_config.Head(scope / "termination", torso_.size(), count_, 0.01)) {}

  const model_free::Torso& torso() const { return torso_; }
  Tensor OneHot(const Tensor& options) const { return nn::OneHot(options.unsqueeze(-1), count_); }

  // π_ω, π_Ω and β(ω).
  nn::ActionDistribution Actions(const Tensor& hidden, const Tensor& option,
                                 const Tensors& inputs) const {
    return head_(trunk_(hidden), option).Masked(model_free::LegalActions(inputs, hidden.size(0)));
  }
  nn::ActionDistribution Options(const Tensor& hidden) const {
    return nn::ActionDistribution({{choice_(hidden)}});
  }
  Tensor Termination(const Tensor& hidden, const Tensor& option) const {
    return (termination_(hidden).sigmoid() * option).sum(-1);
  }

  Tensors InitialState(EnvSlice slice) const override {
    Tensors state = torso_.InitialState(slice.count);
    state[kOption] = torch::full({slice.count}, -1, torch::dtype(torch::kInt64).device(device_));
    return state;
  }

  // Terminations are drawn in every mode: no threshold on β would give options their usual length.
  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override {
    const Tensor previous =
        state.at(kOption).unsqueeze(0).masked_fill(inputs.at(column::kIsFirst) != 0, -1);
    const model_free::Torso::Output output = torso_.Advance(inputs, state, OneHot(previous));
    const Tensor ended =
        noise.Generate("termination", nn::Noise::Kind::kUniform, {1}, 1).squeeze(-1) <
        Termination(output.hidden, OneHot(previous));
    Tensor scores = choice_(output.hidden);
    if (mode != ActingMode::kGreedy)
      scores += noise.Generate("option", nn::Noise::Kind::kGumbel, {1}, count_);
    const Tensor option = torch::where(ended | (previous < 0), scores.argmax(-1), previous);
    state[kOption] = option[0];

    Choice choice = model_free::ChooseAction(head_, Actions(output.hidden, OneHot(option), inputs),
                                             acting_, mode, noise);
    choice.features = output.features;
    choice.columns.insert(
        {{kOption, option}, {kPreviousOption, previous}, {kEnded, ended.to(torch::kUInt8)}});
    return choice;
  }

 private:
  v1::ActingSpec acting_;
  int64_t count_;
  torch::Device device_;
  model_free::Torso torso_;
  nn::Mlp trunk_;
  nn::ActionHead head_;
  nn::Mlp choice_, termination_;
};

class OptionCritic final : public model_free::Algorithm {
 public:
  OptionCritic(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().option_critic()),
        actor_(scopes.acting, network_config),
        critic_(scopes.training / "q", network_config, actor_.torso().size(), spec_.options()),
        pixels_(scopes.training, network_config, actor_.torso().size()) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .max_weight_lag = spec_.max_weight_lag(),
            .anneals = spec_.anneal()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    const auto trained = [](const Tensor& x) { return x.slice(0, 0, -1); };
    const Tensors& rows = experience.transitions.rows;
    const Tensor previous = actor_.OneHot(rows.at(kPreviousOption));
    const Tensor option = actor_.OneHot(trained(rows.at(kOption)));
    const Tensor hidden = actor_.torso()(experience.inputs, experience.states, previous).hidden;

    const nn::ActionDistribution options = actor_.Options(hidden);
    const Tensor q = critic_(hidden, experience.inputs);
    const Tensor value = (options.factors()[0].location.softmax(-1) * q).sum(-1).detach();
    const Tensor q_previous = (q * previous).sum(-1).detach();
    const Tensor termination = actor_.Termination(hidden, previous);
    // The value on arriving in the previous option. Without one, β is 0 by its mask but counts
    // as 1.
    const Tensor arrival = value + (previous.sum(-1) - termination.detach()) * (q_previous - value);

    model_free::Recorded recorded(experience);
    const Tensor ended = trained(rows.at(kEnded));
    recorded.steps.rewards = recorded.steps.rewards - spec_.deliberation_cost() * ended;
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
    loss.Note("value", targets.returns);
    loss.Note("termination_rate", ended);
    return {loss.Minimize(optimizer)};
  }

 private:
  v1::OptionCriticSpec spec_;
  OptionActor actor_;
  model_free::Critic critic_;
  model_free::PixelHead pixels_;
};

}  // namespace

const Agent kAgent = {model_free::MakeQueuePolicy<OptionActor>,
                      model_free::MakeTrainer<OptionCritic>};

}  // namespace dreamweir::agents::option_critic
