#include "common/agents/diamond/network.h"
#include "common/agents/model_free/actor_critic.h"
#include "common/agents/registry.h"

namespace dreamweir::agents::diamond {
namespace {

constexpr char kState[] = "memory/actor_critic";

int64_t Features(const v1::DiamondSpec& spec, const Shape& image) {
  const int stages = spec.widths_size();
  return (image[0] >> stages) * (image[1] >> stages) * spec.widths(stages - 1);
}

class DiamondActor final : public model_free::ActingNetwork {
 public:
  DiamondActor(const nn::Scope& scope, const model_free::NetworkConfig& network_config)
      : image_(*network_config.format.spaces().observations.begin()),
        device_(scope.device()),
        network_(scope, network_config.spec.agent().diamond(), image_.second.shape,
                 network_config.format.codec().width(),
                 network_config.format.spaces().encoder.get()),
        parts_(network_config.format.codec().parts()),
        is_continuous_(network_config.format.codec().is_continuous()) {
    for (const nn::ActionCodec::Part& part : parts_) {
      if (!part.space.continuous()) continue;
      log_deviations_[part.name] =
          (scope.Dotted() / "actor_critic" / "log_deviation").Constant(part.name, part.width, 0);
    }
  }

  DiamondNetwork::Output Unroll(const Tensors& inputs, const Tensors& state) const {
    return network_(inputs, image_.first, state.at(kState).to(torch::kFloat32));
  }

  nn::ActionDistribution Distribution(const Tensor& logits, const Tensors& inputs) const {
    std::vector<nn::ActionDistribution::Factor> factors;
    for (int64_t first = 0; const nn::ActionCodec::Part& part : parts_) {
      const Tensor own = logits.narrow(-1, std::exchange(first, first + part.width), part.width);
      if (part.space.continuous()) {
        factors.push_back({own, log_deviations_.at(part.name).exp().expand_as(own)});
        continue;
      }
      for (const Tensor& one : own.split_with_sizes(part.space.choices, -1))
        factors.push_back({one});
    }
    return nn::ActionDistribution(std::move(factors), nn::Bounding::kFree)
        .Masked(model_free::LegalActions(inputs, logits.size(0)));
  }

  bool has_continuous_actions() const { return !log_deviations_.empty(); }

  // Far beyond its range, all draws around a mean are clipped to one action, so that no reward
  // would bring it back.
  Tensor BoundsLoss(const Tensor& logits) const {
    return ((logits.abs() - 1).relu().square() * is_continuous_).sum(-1);
  }

  Tensors InitialState(EnvSlice slice) const override {
    return {{kState, torch::zeros({slice.count, network_.state_size()}, device_)}};
  }

  Choice Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                const nn::Noise& noise) const override {
    const DiamondNetwork::Output output = Unroll(inputs, state);
    state[kState] = output.states[0];
    const auto draw = [&](const char* name, nn::Noise::Kind kind) {
      return mode == ActingMode::kGreedy ? torch::zeros_like(output.logits)
                                         : noise.Generate(name, kind, {1}, output.logits.size(-1));
    };
    const Tensor gumbel = draw("action", nn::Noise::Kind::kGumbel);
    if (log_deviations_.empty())
      return {.action = Distribution(output.logits, inputs).Sample(gumbel)};
    const Tensor action =
        Distribution(output.logits, inputs)
            .Sample(torch::where(is_continuous_, draw("action/normal", nn::Noise::Kind::kNormal),
                                 gumbel));
    return {.action = action, .columns = {{model_free::kUnclippedAction, action}}};
  }

 private:
  std::pair<std::string, ArrayType> image_;
  torch::Device device_;
  DiamondNetwork network_;
  std::vector<nn::ActionCodec::Part> parts_;
  Tensor is_continuous_;
  Tensors log_deviations_;  // Of the continuous actions, whose means are the network's logits.
};

// REINFORCE, with lambda-returns and the value as a baseline.
class Diamond final : public model_free::Algorithm {
 public:
  Diamond(const model_free::Scopes& scopes, const model_free::NetworkConfig& network_config)
      : spec_(network_config.spec.agent().diamond()), actor_(scopes.acting, network_config) {}

  SequenceSpec sequence_spec() const override {
    return {.discount = spec_.discount(), .max_weight_lag = spec_.max_weight_lag()};
  }

  Trainer::Result Learn(const model_free::Experience& experience, model_free::Optimizer& optimizer,
                        const nn::Noise& /*noise*/) override {
    const DiamondNetwork::Output output = actor_.Unroll(experience.inputs, experience.states);
    const nn::ActionDistribution policy =
        actor_.Distribution(output.logits.slice(0, 0, -1), experience.inputs);
    const Tensor values = output.values.slice(0, 0, -1);
    const Tensor advantages =
        rl::Gae({experience.transitions.reward, experience.discounts, experience.trained},
                output.values, spec_.lambda());
    const Tensor returns = values.detach() + advantages;

    model_free::Loss loss(optimizer.MeanWeights(experience.trained));
    loss.Add("loss/policy", 1,
             -policy.LogProbability(model_free::UnclippedActions(experience)) * advantages);
    loss.Add("loss/value", spec_.value_scale(), (values - returns).square());
    loss.Add("policy_entropy", -spec_.entropy_scale(), policy.Entropy());
    if (actor_.has_continuous_actions())
      loss.Add("loss/bounds", 1, actor_.BoundsLoss(output.logits.slice(0, 0, -1)));
    loss.AddEncoderLosses(output.losses);
    loss.Note("value", returns);
    return {loss.Minimize(optimizer)};
  }

 private:
  v1::DiamondSpec spec_;
  DiamondActor actor_;
};

}  // namespace

DiamondNetwork::DiamondNetwork(const nn::Scope& scope, const v1::DiamondSpec& spec,
                               const Shape& image, int64_t logits, const UserEncoder* user)
    : scope_(scope.Dotted() / "actor_critic"),
      user_(user == nullptr
                ? std::nullopt
                : std::make_optional<nn::UserModule>(scope / "encoder" / "user", *user)),
      memory_(scope_ / "lstm", user_ ? user_->size() : Features(spec, image), spec.memory_size()),
      actor_(scope_ / "actor_linear", spec.memory_size(), logits, /*gain=*/0),
      critic_(scope_ / "critic_linear", spec.memory_size(), 1, /*gain=*/0) {
  if (user_) return;
  first_.emplace(scope_ / "encoder.encoder.0", image[2], spec.widths(0), 3);
  for (int i = 0; i < spec.widths_size(); ++i) {
    const nn::Scope own = scope_ / "encoder.encoder" / (2 * i + 1);
    const int64_t in = spec.widths(std::max(0, i - 1));
    const int64_t out = spec.widths(i);
    stages_.push_back({nn::GroupNorm::Fixed(own / "f.0", in), {own / "f.2", in, out, 3}});
    if (in != out) stages_.back().projection.emplace(own / "skip_projection", in, out, 1);
  }
}

DiamondNetwork::Output DiamondNetwork::operator()(const Tensor& images, const Tensor& is_first,
                                                  const Tensor& state) const {
  nn::ImageEngine engine;
  Tensor x = engine.Convolve(first_.value(), images.flatten(0, 1));
  for (const auto& [norm, conv, projection] : stages_) {
    x = engine.Stage(norm, conv, x, {}, projection ? engine.Convolve(*projection, x) : x);
    x = nn::ChannelsLast(torch::max_pool2d(nn::ChannelsFirst(x), 2));
  }
  return Remember(nn::FlattenImages(x).unflatten(0, is_first.sizes()), is_first, state);
}

DiamondNetwork::Output DiamondNetwork::operator()(const Tensors& inputs, const std::string& image,
                                                  const Tensor& state) const {
  const Tensor& is_first = inputs.at(column::kIsFirst);
  if (!user_) return (*this)(nn::ToSigned(inputs.at(column::Observation(image))), is_first, state);
  Tensors losses;
  Output output = Remember((*user_)(inputs, torch::GradMode::is_enabled() ? &losses : nullptr),
                           is_first, state);
  output.losses = std::move(losses);
  return output;
}

DiamondNetwork::Output DiamondNetwork::Remember(const Tensor& features, const Tensor& is_first,
                                                const Tensor& state) const {
  const Tensor states = memory_(features, is_first != 0, state);
  const Tensor hidden = states.narrow(-1, 0, memory_.size());
  return {actor_(hidden), critic_(hidden).squeeze(-1), states};
}

const Agent kAgent = {model_free::MakeQueuePolicy<DiamondActor>, model_free::MakeTrainer<Diamond>};

}  // namespace dreamweir::agents::diamond
