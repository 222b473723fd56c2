#include "common/agents/model_free/actor_critic.h"
#include "common/agents/r2d2/q_learning.h"
#include "common/agents/registry.h"
#include "common/nn/distributions/categorical.h"

namespace dreamweir::agents::r2d2 {
namespace {

// An actor records the two values for the initial priorities, and keeps epsilon in its state.
constexpr char kChosenValue[] = "q/chosen";
constexpr char kBestValue[] = "q/best";
constexpr char kEpsilon[] = "epsilon";

constexpr double kIllegalValue = -1e30;

// Numbers each combination of an environment's discrete choices.
class JointActions {
 public:
  JointActions(const nn::ActionCodec& codec, torch::Device device) {
    std::vector<int64_t> choices;
    for (const nn::ActionCodec::Part& part : codec.parts())
      choices.insert(choices.end(), part.space.choices.begin(), part.space.choices.end());
    const Tensor numbers = torch::arange(c10::multiply_integers(choices)).unsqueeze(1);
    std::vector<Tensor> vectors;
    std::vector<Tensor> places;
    for (int64_t stride = 1; const int64_t count : choices) {
      vectors.push_back(nn::OneHot(numbers.floor_divide(stride) % count, count));
      places.push_back(torch::arange(count, torch::kFloat32) *
                       std::exchange(stride, stride * count));
    }
    vectors_ = torch::cat(vectors, 1).to(device);
    places_ = torch::cat(places).to(device);
  }

  int64_t count() const { return vectors_.size(0); }
  Tensor Encode(const Tensor& numbers) const { return torch::embedding(vectors_, numbers); }
  // Returns the number of each encoded action, [..., 1].
  Tensor Number(const Tensor& encoded) const {
    return (encoded * places_).sum(-1, true).to(torch::kInt64);
  }
  // Returns which combinations are legal, [..., count], given ActionCodec::Legal().
  Tensor Legal(const Tensor& legal) const {
    return (~legal).to(torch::kFloat32).matmul(vectors_.t()) == 0;
  }

 private:
  Tensor vectors_, places_;
};

class QNetwork final : public model_free::ActingNetwork {
 public:
  QNetwork(const nn::Scope& scope, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().r2d2()),
        device_(scope.device()),
        actions_(network_config.format.codec(), device_),
        torso_(scope, "actor", network_config),
        advantage_(network_config.Head(scope / "advantage", torso_.size(), actions_.count(), 0.1)) {
    if (spec_.dueling()) value_ = network_config.Head(scope / "value", torso_.size(), 1, 0);
  }

  const JointActions& actions() const { return actions_; }
  const model_free::Torso& torso() const { return torso_; }

  Tensor Q(const Tensor& hidden) const {
    const Tensor advantages = advantage_(hidden);
    return spec_.dueling() ? value_(hidden) + (advantages - advantages.mean(-1, true)) : advantages;
  }

  // Returns `q` with the lowest values for the illegal actions of `inputs`, so that no maximum is
  // one of them.
  Tensor WithoutIllegal(const Tensor& q, const Tensors& inputs) const {
    const Tensor legal = model_free::LegalActions(inputs, q.size(0));
    return legal.defined() ? q.where(actions_.Legal(legal), kIllegalValue) : q;
  }

  // Each environment has its rung on the ladder of exploration rates.
  Tensors InitialState(EnvSlice slice) const override {
    Tensors state = torso_.InitialState(slice.count);
    const Tensor rungs = torch::arange(slice.first, slice.first + slice.count, torch::kFloat32) /
                         std::max<int64_t>(1, slice.total - 1);
    state[kEpsilon] = torch::pow(spec_.epsilon(), 1 + spec_.epsilon_spread() * rungs).to(device_);
    return state;
  }

  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override {
    const model_free::Torso::Output output = torso_.Advance(inputs, state);
    const Tensor q = WithoutIllegal(Q(output.hidden), inputs);
    const auto [best_value, best] = q.max(-1);
    Tensor epsilon = state.at(kEpsilon).unsqueeze(0);
    if (mode != ActingMode::kCollect || spec_.acting().uniform()) {
      epsilon = torch::full_like(epsilon, mode == ActingMode::kCollect  ? 1
                                          : mode == ActingMode::kSample ? spec_.evaluation_epsilon()
                                                                        : 0);
    }
    const Tensor draws = noise.Generate("action", nn::Noise::Kind::kUniform, {1}, 2);
    // This counts the legal actions up to each one.
    const Tensor ranks = (q != kIllegalValue).cumsum(-1);
    const Tensor count = ranks.select(-1, -1);
    const Tensor rank = (draws.select(-1, 1) * count).to(torch::kInt64).minimum(count - 1);
    const Tensor random = (ranks <= rank.unsqueeze(-1)).sum(-1);
    const Tensor action = torch::where(draws.select(-1, 0) < epsilon, random, best);
    const Tensor probability = epsilon / count + (action == best) * (1 - epsilon);
    return {.action = actions_.Encode(action),
            .features = output.features,
            .columns = {{kChosenValue, q.gather(-1, action.unsqueeze(-1)).squeeze(-1)},
                        {kBestValue, best_value},
                        {model_free::kLogProbability, probability.log()}}};
  }

 private:
  v1::R2D2Spec spec_;
  torch::Device device_;
  JointActions actions_;
  model_free::Torso torso_;
  nn::Mlp advantage_, value_;
};

class R2d2Policy final : public model_free::ModelFreePolicy {
 public:
  R2d2Policy(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : model_free::ModelFreePolicy(spec, spaces, device, model_free::MakeActingNetwork<QNetwork>,
                                    spec.agent().r2d2().state_interval()) {}

  int64_t initial_priority_window() const override {
    if (network_config_.spec.replay().selector() != "prioritized") return 0;
    return spec_.burn_in() + length_ + spec_.n_steps();
  }

  // Computes the learner's priorities, with the Q-values that the actor recorded in place of those
  // of the online and target networks.
  Tensor InitialPriorities(const Batch& sequences) const override {
    Tensors rows = model_free::SliceSteps(sequences.rows, spec_.burn_in());
    rows[column::kReward] = network_config_.format.scaling().Rewards(rows.at(column::kReward));
    const Tensor targets =
        QTargets(spec_, rl::ComputeNStepReturns(rows, spec_.n_steps(), spec_.discount()),
                 rows.at(kBestValue));
    rows = model_free::SliceSteps(rows, 0, length_);
    Tensor trained = rows.at(column::kIsLast) == 0;
    if (sequences.loss_mask.defined())
      trained &= sequences.loss_mask.narrow(0, spec_.burn_in(), length_);
    return QPriorities(spec_, targets - rows.at(kChosenValue), QMask(spec_, trained));
  }

 private:
  const v1::R2D2Spec& spec_ = network_config_.spec.agent().r2d2();
  const int64_t length_ = network_config_.spec.learners().sequence_length();
};

class R2d2 final : public model_free::Algorithm {
 public:
  R2d2(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().r2d2()),
        online_(scopes.acting, network_config),
        target_(scopes.frozen, network_config),
        pixels_(scopes.training, network_config, online_.torso().size()),
        scopes_(scopes) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(),
            .burn_in = spec_.burn_in(),
            .n = spec_.n_steps(),
            .reads_n_step_returns = true,
            .anneals = spec_.anneal()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    const auto trained = [&](const Tensor& x) { return x.slice(0, 0, -spec_.n_steps()); };
    const model_free::Torso::Output torso = Unroll(online_, experience);
    const Tensor& hidden = torso.hidden;
    const Tensor q = online_.Q(hidden);
    const Tensors inputs = model_free::SliceSteps(experience.inputs, spec_.burn_in());
    const Tensor target_q = target_.Q(Unroll(target_, experience).hidden);
    const Tensor values = BootstrapValues(spec_, online_.WithoutIllegal(q.detach(), inputs),
                                          online_.WithoutIllegal(target_q, inputs));
    const Tensor chosen =
        trained(q).gather(-1, online_.actions().Number(experience.actions)).squeeze(-1);
    const Tensor errors = QTargets(spec_, experience.transitions.targets, values) - chosen;

    const Tensor mask = QMask(spec_, experience.trained);
    model_free::Loss loss(optimizer.MeanWeights(mask));
    loss.Add("loss/q", 1, QLoss(errors, experience.importance));
    pixels_.AddLoss(trained(hidden), experience.actions, experience.pixel_returns, loss);
    loss.AddEncoderLosses(torso.losses);
    loss.Note("value", Unscale(chosen.detach(), spec_.rescale_eps()));
    Trainer::Result result{loss.Minimize(optimizer)};
    if (experience.importance.defined()) result.priorities = QPriorities(spec_, errors, mask);
    CopyToTarget(optimizer.applied() & (optimizer.adam().steps() % spec_.target_interval() == 0));
    return result;
  }

 private:
  // Returns the torso's output after the burn-in. No gradient flows into the burn-in.
  model_free::Torso::Output Unroll(const QNetwork& network,
                                   const model_free::Experience& experience) const {
    Tensors state = experience.states;
    if (spec_.burn_in() > 0 && !state.empty()) {
      const torch::NoGradGuard no_grad;
      network.torso().Advance(model_free::SliceSteps(experience.inputs, 0, spec_.burn_in()), state);
    }
    return network.torso()(model_free::SliceSteps(experience.inputs, spec_.burn_in()), state);
  }

  void CopyToTarget(const Tensor& due) const {
    const torch::NoGradGuard no_grad;
    for (const auto& [name, target] : scopes_.frozen.parameters())
      target.copy_(torch::where(due, scopes_.acting.parameters().at(name), target));
  }

  v1::R2D2Spec spec_;
  QNetwork online_, target_;
  model_free::PixelHead pixels_;
  model_free::Scopes scopes_;
};

std::unique_ptr<Policy> MakeR2d2Policy(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                       torch::Device device) {
  return std::make_unique<R2d2Policy>(spec, spaces, device);
}

}  // namespace

const Agent kAgent = {MakeR2d2Policy, model_free::MakeTrainer<R2d2>};

}  // namespace dreamweir::agents::r2d2
