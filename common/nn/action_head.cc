#include "common/nn/action_head.h"

#include <cmath>
#include <numbers>

#include "common/nn/categorical.h"
#include "common/nn/policy_loss.h"

namespace dreamweir::nn {
namespace {

constexpr double kInitialGain = 0.01;  // So that a new policy is nearly uniform.
constexpr double kLeastDeviation = 0.1;

double LogSqrtTwoPi() { return std::log(2 * std::numbers::pi) / 2; }

Tensor Add(const Tensor& sum, const Tensor& term) { return sum.defined() ? sum + term : term; }

}  // namespace

ActionDistribution ActionDistribution::Concatenate(const std::vector<ActionDistribution>& parts) {
  std::vector<Factor> factors = parts.front().factors_;
  for (size_t i = 0; i < factors.size(); ++i) {
    for (Tensor Factor::* member : {&Factor::location, &Factor::deviation}) {
      if (!(factors[i].*member).defined()) continue;
      std::vector<Tensor> pieces;
      pieces.reserve(parts.size());
      for (const ActionDistribution& part : parts) pieces.push_back(part.factors_[i].*member);
      factors[i].*member = torch::cat(pieces);
    }
  }
  return ActionDistribution(std::move(factors));
}

std::vector<Tensor> ActionDistribution::Split(const Tensor& vector) const {
  if (factors_.size() == 1) return {vector};
  std::vector<int64_t> widths;
  widths.reserve(factors_.size());
  for (const Factor& factor : factors_) widths.push_back(factor.location.size(-1));
  return vector.split_with_sizes(widths, -1);
}

Tensor ActionDistribution::Sample(const Tensor& noise) const {
  const torch::NoGradGuard no_grad;
  std::vector<Tensor> pieces = Split(noise);
  for (size_t i = 0; i < factors_.size(); ++i) {
    const auto& [location, deviation] = factors_[i];
    pieces[i] = deviation.defined() ? location + deviation * pieces[i]
                                    : OneHot((location + pieces[i]).argmax(-1, true),
                                             location.size(-1), location.scalar_type());
  }
  return Join(pieces);
}

Tensor ActionDistribution::LogProbability(const Tensor& action) const {
  const std::vector<Tensor> pieces = Split(action);
  Tensor total;
  for (size_t i = 0; i < factors_.size(); ++i) {
    const auto& [location, deviation] = factors_[i];
    if (!deviation.defined() && fused::Handles(location)) {
      total = Add(total, fused::LogProbability(location, pieces[i]));
      continue;
    }
    const Tensor terms = deviation.defined() ? -((pieces[i] - location) / deviation).square() / 2 -
                                                   deviation.log() - LogSqrtTwoPi()
                                             : pieces[i] * location.log_softmax(-1);
    total = Add(total, terms.sum(-1));
  }
  return total;
}

Tensor ActionDistribution::Entropy() const {
  Tensor total;
  for (const auto& [location, deviation] : factors_) {
    if (deviation.defined()) {
      total = Add(total, (deviation.log() + (LogSqrtTwoPi() + 0.5)).sum(-1));
    } else {
      const Tensor log_probability = location.log_softmax(-1);
      total = Add(total, -(log_probability.exp() * log_probability).sum(-1));
    }
  }
  return total;
}

ActionDistribution::Drawn ActionDistribution::Draw(const Tensor& noise) const {
  std::vector<Tensor> parameters;
  for (const auto& [location, deviation] : factors_) {
    parameters.push_back(deviation.defined() ? location : location.softmax(-1));
    if (deviation.defined()) parameters.push_back(deviation);
  }
  const Tensor action = Sample(noise);
  return {action, LogProbability(action), Join(parameters)};
}

ActionDistribution::Drawn ActionDistribution::DrawUniformly(const Tensor& noise) const {
  std::vector<Tensor> pieces = Split(noise);
  std::vector<Tensor> parameters;
  double log_probability = 0;
  for (size_t i = 0; i < factors_.size(); ++i) {
    Tensor& piece = pieces[i];
    const auto width = static_cast<double>(piece.size(-1));
    if (factors_[i].deviation.defined()) {
      piece = (piece / std::numbers::sqrt2).erf();
      parameters.push_back(torch::zeros_like(piece));
      parameters.push_back(torch::full_like(piece, std::numbers::inv_sqrt3));
      log_probability -= width * std::numbers::ln2;
    } else {
      piece = OneHot(piece.argmax(-1, true), piece.size(-1));
      parameters.push_back(torch::full_like(piece, 1 / width));
      log_probability -= std::log(width);
    }
  }
  return {Join(pieces), torch::full_like(noise.select(-1, 0), log_probability), Join(parameters)};
}

ActionHead::ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec, int64_t variants) {
  for (const ActionCodec::Part& part : codec.parts()) {
    const auto layer = [&](std::string_view name) {
      return Layer::Linear(scope / part.name / name, in, variants * part.width, kInitialGain);
    };
    outputs_.push_back(part.space.continuous() ? Output{part, layer("mean"), layer("stddev")}
                                               : Output{part, layer("logits")});
  }
}

ActionDistribution ActionHead::operator()(const Tensor& hidden, const Tensor& variant) const {
  const auto apply = [&](const Layer& layer) {
    if (!variant.defined()) return layer(hidden);
    return (layer(hidden).unflatten(-1, {variant.size(-1), -1}) * variant.unsqueeze(-1)).sum(-2);
  };
  std::vector<ActionDistribution::Factor> factors;
  for (const auto& [part, location, deviation] : outputs_) {
    if (part.space.continuous()) {
      const Tensor spread = (apply(deviation) + 2).sigmoid();
      factors.push_back({apply(location).tanh(), kLeastDeviation + (1 - kLeastDeviation) * spread});
    } else if (part.space.choices.size() == 1) {
      factors.push_back({apply(location)});
    } else {
      for (const Tensor& logits : apply(location).split_with_sizes(part.space.choices, -1)) {
        factors.push_back({logits});
      }
    }
  }
  return ActionDistribution(std::move(factors));
}

Tensor ActionHead::DrawNoise(const Noise& noise, torch::IntArrayRef leading) const {
  std::vector<Tensor> pieces;
  for (const Output& output : outputs_) {
    const ActionCodec::Part& part = output.part;
    const auto kind = part.space.continuous() ? Noise::Kind::kNormal : Noise::Kind::kGumbel;
    pieces.push_back(noise.Draw(column::Action(part.name), kind, leading, part.width));
  }
  return Join(pieces);
}

}  // namespace dreamweir::nn
