#include "common/nn/action_head.h"

#include <cmath>
#include <numbers>

#include "common/nn/categorical.h"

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
  return pieces.size() == 1 ? pieces[0] : torch::cat(pieces, -1);
}

Tensor ActionDistribution::LogProbability(const Tensor& action) const {
  const std::vector<Tensor> pieces = Split(action);
  Tensor total;
  for (size_t i = 0; i < factors_.size(); ++i) {
    const auto& [location, deviation] = factors_[i];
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

ActionHead::ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec) {
  for (const ActionCodec::Part& part : codec.parts()) {
    const auto layer = [&](std::string_view name) {
      return Layer::Linear(scope / part.name / name, in, part.width, kInitialGain);
    };
    outputs_.push_back(part.space.continuous() ? Output{part, layer("mean"), layer("stddev")}
                                               : Output{part, layer("logits")});
  }
}

ActionDistribution ActionHead::operator()(const Tensor& hidden) const {
  std::vector<ActionDistribution::Factor> factors;
  for (const auto& [part, location, deviation] : outputs_) {
    if (part.space.continuous()) {
      const Tensor spread = (deviation(hidden) + 2).sigmoid();
      factors.push_back(
          {location(hidden).tanh(), kLeastDeviation + (1 - kLeastDeviation) * spread});
    } else if (part.space.choices.size() == 1) {
      factors.push_back({location(hidden)});
    } else {
      for (const Tensor& logits : location(hidden).split_with_sizes(part.space.choices, -1)) {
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
  return torch::cat(pieces, -1);
}

}  // namespace dreamweir::nn
