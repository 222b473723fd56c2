#include "common/agents/sac/networks.h"

#include <cmath>
#include <numbers>

namespace dreamweir::agents::sac {
namespace {

void Detach(nn::Layer& layer) {
  for (Tensor* part : {&layer.weight, &layer.bias, &layer.scale}) {
    if (part->defined()) *part = part->detach();
  }
}

Tensor LogDeviation(const Tensor& output) {
  return kLeastLogDeviation + kLogDeviationSpan * (output + kDeviationOffset).sigmoid();
}

}  // namespace

Network::Network(const nn::Scope& scope, const model_free::NetworkConfig& config, int64_t in,
                 int64_t out, double gain) {
  const v1::SacSpec& spec = config.spec.agent().sac();
  if (spec.blocks() == 0) {
    stem = config.Head(scope, in, out, gain);
    return;
  }
  const int64_t width = config.network.width();
  const double eps = config.network.norm_eps();
  stem.layers = {nn::Layer::Linear(scope / "embedding", in, width)};
  blocks.reserve(spec.blocks());
  for (int block = 0; block < spec.blocks(); ++block)
    blocks.push_back(
        nn::Mlp::Hidden(scope / "block" / block, width, {spec.expansion() * width, width}, eps));
  norm = nn::Layer::Norm(scope / "norm", width, eps);
  output = nn::Layer::Linear(scope / "output", width, out, gain);
  NormalizeWeights(torch::ones({}, torch::dtype(torch::kBool).device(scope.device())));
}

Tensor Network::operator()(const Tensor& input) const {
  Tensor x = stem(input);
  if (blocks.empty()) return x;
  for (const nn::Mlp& block : blocks) x = x + block(x);
  return output(norm.Activate(x));
}

Network Network::Detached() const {
  Network view = *this;
  std::ranges::for_each(view.stem.layers, Detach);
  for (nn::Mlp& block : view.blocks) std::ranges::for_each(block.layers, Detach);
  Detach(view.norm);
  Detach(view.output);
  return view;
}

void Network::NormalizeWeights(const Tensor& due) const {
  if (blocks.empty()) return;
  const torch::NoGradGuard no_grad;
  const auto normalize = [&](const nn::Layer& layer) {
    layer.weight.mul_(layer.weight.square().sum(0).clamp_min_(1e-16).rsqrt_().where(due, 1));
  };
  normalize(stem.layers[0]);
  for (const nn::Mlp& block : blocks) std::ranges::for_each(block.layers, normalize);
}

Actor::Actor(const nn::Scope& scope, const model_free::NetworkConfig& config)
    : width_(config.format.codec().width()),
      torso_(scope, "torso", config),
      network_(scope / "actor", config, torso_.size(), 2 * width_, /*gain=*/0.01) {}

SquashedSample Actor::Sample(const Tensor& hidden, const Tensor& noise) const {
  const std::vector<Tensor> outputs = network_(hidden).chunk(2, -1);
  const Tensor log_deviation = LogDeviation(outputs[1]);
  const Tensor draw = outputs[0].addcmul(log_deviation.exp(), noise);
  // This is log(1 - tanh²), in a form that stays finite where tanh rounds to 1.
  const Tensor log_slope = 2 * (std::numbers::ln2 - draw - torch::softplus(-2 * draw));
  const Tensor of_noise = -0.5 * (noise.square() + std::log(2 * std::numbers::pi));
  return {draw.tanh(), (of_noise - log_deviation - log_slope).sum(-1)};
}

Actor::Choice Actor::Choose(const Tensors& inputs, Tensors& state, ActingMode mode,
                            const nn::Noise& noise) const {
  const model_free::Torso::Output torso = torso_(inputs, state);
  const Tensor outputs = network_(torso.hidden);
  Tensor draw = outputs.narrow(-1, 0, width_);
  if (mode != ActingMode::kGreedy) {
    draw = draw + LogDeviation(outputs.narrow(-1, width_, width_)).exp() *
                      noise.Generate("action", nn::Noise::Kind::kNormal, {1}, width_);
  }
  return {.action = draw.tanh(), .features = torso.features};
}

}  // namespace dreamweir::agents::sac
