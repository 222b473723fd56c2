#include "common/nn/distributions/action_head.h"

#include <cmath>
#include <numbers>

#include "common/nn/distributions/categorical.h"
#include "common/nn/kernels/cpu/policy_loss.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {
namespace {

constexpr double kLeastDeviation = 0.1;
constexpr double kTiny = 1e-6;

double LogSqrtTwoPi() { return std::log(2 * std::numbers::pi) / 2; }

Tensor Add(const Tensor& sum, const Tensor& term) { return sum.defined() ? sum + term : term; }

Tensor NormalCdf(const Tensor& x) { return (1 + (x / std::numbers::sqrt2).erf()) / 2; }

// Where [-1, 1] lies in a normal, in its deviations and in its probability.
struct Truncation {
  explicit Truncation(const ActionDistribution::Factor& normal)
      : low((-1 - normal.location) / normal.deviation),
        high((1 - normal.location) / normal.deviation),
        below(NormalCdf(low)),
        mass(NormalCdf(high) - below) {}

  // Maps standard normal noise to the same quantile of the truncated distribution.
  Tensor Confine(const Tensor& noise) const {
    const Tensor quantile = (below + NormalCdf(noise) * mass).clamp(kTiny, 1 - kTiny);
    return (2 * quantile - 1).erfinv() * std::numbers::sqrt2;
  }

  Tensor ChangeOfEntropy() const {
    const auto moment = [](const Tensor& x) {
      return x * (-x.square() / 2 - LogSqrtTwoPi()).exp();
    };
    return mass.log() + (moment(low) - moment(high)) / (2 * mass);
  }

  Tensor low, high, below, mass;
};

Tensor LogSlopeOfTanh(const Tensor& result) { return (1 - result.square() + kTiny).log(); }

ActionDistribution::Factor NormalOf(const Tensor& m, const Tensor& s, Bounding bounding) {
  if (bounding == Bounding::kTruncated) return {m.tanh(), kLeastDeviation + 2 * (s / 2).sigmoid()};
  if (bounding == Bounding::kSquashed)
    return {5 * (m / 5).tanh(), torch::softplus(s + std::log(std::expm1(5))) + 1e-4};
  return {m.tanh(), kLeastDeviation + (1 - kLeastDeviation) * (s + 2).sigmoid()};
}

Tensor Mixed(const Tensor& logits, double unimix) {
  if (unimix == 0) return logits;
  return ((1 - unimix) * logits.softmax(-1) + unimix / static_cast<double>(logits.size(-1))).log();
}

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
  return ActionDistribution(std::move(factors), parts.front().bounding_);
}

std::vector<Tensor> ActionDistribution::Split(const Tensor& vector) const {
  if (factors_.size() == 1) return {vector};
  std::vector<int64_t> widths;
  widths.reserve(factors_.size());
  for (const Factor& factor : factors_) widths.push_back(factor.location.size(-1));
  return vector.split_with_sizes(widths, -1);
}

ActionDistribution ActionDistribution::Masked(const Tensor& legal) const {
  if (!legal.defined()) return *this;
  ActionDistribution masked = *this;
  masked.legal_ = legal;
  const std::vector<Tensor> pieces = Split(legal);
  for (size_t i = 0; i < factors_.size(); ++i) {
    if (!factors_[i].deviation.defined())
      masked.factors_[i].location = factors_[i].location.where(pieces[i], kIllegalLogit);
  }
  return masked;
}

Tensor ActionDistribution::Sample(const Tensor& noise) const {
  const torch::NoGradGuard no_grad;
  return SampleWithGradient(noise);
}

Tensor ActionDistribution::SampleWithGradient(const Tensor& noise) const {
  std::vector<Tensor> pieces = Split(noise);
  for (size_t i = 0; i < factors_.size(); ++i) {
    const auto& [location, deviation] = factors_[i];
    Tensor& piece = pieces[i];
    if (deviation.defined()) {
      if (bounding_ == Bounding::kTruncated) piece = Truncation(factors_[i]).Confine(piece);
      piece = location + deviation * piece;
      if (bounding_ == Bounding::kSquashed) piece = piece.tanh();
      continue;
    }
    piece = OneHot((location + piece).argmax(-1, true), location.size(-1), location.scalar_type());
    if (!torch::GradMode::is_enabled()) continue;
    const Tensor probabilities = location.softmax(-1);
    piece = piece + (probabilities - probabilities.detach());
  }
  return Join(pieces);
}

Tensor ActionDistribution::Mode() const {
  std::vector<Tensor> zeros;
  zeros.reserve(factors_.size());
  for (const Factor& factor : factors_) zeros.push_back(torch::zeros_like(factor.location));
  // Truncation moves the median, but not the mode.
  const Bounding bounding = bounding_ == Bounding::kTruncated ? Bounding::kNone : bounding_;
  return ActionDistribution(factors_, bounding).Sample(Join(zeros));
}

Tensor ActionDistribution::LogProbability(const Tensor& action) const {
  const std::vector<Tensor> pieces = Split(action);
  Tensor total;
  for (size_t i = 0; i < factors_.size(); ++i) {
    const auto& [location, deviation] = factors_[i];
    if (!deviation.defined()) {
      total = Add(total, fused::Handles(location) ? fused::LogProbability(location, pieces[i])
                                                  : (pieces[i] * location.log_softmax(-1)).sum(-1));
      continue;
    }
    const bool squashed = bounding_ == Bounding::kSquashed;
    const Tensor x = squashed ? pieces[i].clamp(kTiny - 1, 1 - kTiny).atanh() : pieces[i];
    Tensor terms = -((x - location) / deviation).square() / 2 - deviation.log() - LogSqrtTwoPi();
    if (squashed) terms = terms - LogSlopeOfTanh(pieces[i]);
    if (bounding_ == Bounding::kTruncated) terms = terms - Truncation(factors_[i]).mass.log();
    total = Add(total, terms.sum(-1));
  }
  return total;
}

Tensor ActionDistribution::Entropy(const Tensor& sample) const {
  Tensor total;
  for (size_t i = 0; i < factors_.size(); ++i) {
    const auto& [location, deviation] = factors_[i];
    if (!deviation.defined()) {
      const Tensor log_probability = location.log_softmax(-1);
      total = Add(total, -(log_probability.exp() * log_probability).sum(-1));
      continue;
    }
    Tensor terms = deviation.log() + (LogSqrtTwoPi() + 0.5);
    if (bounding_ == Bounding::kSquashed) terms = terms + LogSlopeOfTanh(Split(sample)[i]);
    if (bounding_ == Bounding::kTruncated)
      terms = terms + Truncation(factors_[i]).ChangeOfEntropy();
    total = Add(total, terms.sum(-1));
  }
  return total;
}

ActionDistribution::SampledAction ActionDistribution::SampleAction(const Tensor& noise) const {
  std::vector<Tensor> parameters;
  for (const auto& [location, deviation] : factors_) {
    parameters.push_back(deviation.defined() ? location : location.softmax(-1));
    if (deviation.defined()) parameters.push_back(deviation);
  }
  const Tensor action = Sample(noise);
  return {action, LogProbability(action), Join(parameters)};
}

ActionDistribution::SampledAction ActionDistribution::SampleUniformly(const Tensor& noise) const {
  std::vector<Tensor> pieces = Split(noise);
  std::vector<Tensor> parameters;
  const std::vector<Tensor> legal =
      Split(legal_.defined() ? legal_ : torch::ones_like(noise, torch::kBool));
  Tensor log_probability = torch::zeros_like(noise.select(-1, 0));
  for (size_t i = 0; i < factors_.size(); ++i) {
    Tensor& piece = pieces[i];
    if (factors_[i].deviation.defined()) {
      piece = (piece / std::numbers::sqrt2).erf();
      parameters.push_back(torch::zeros_like(piece));
      parameters.push_back(torch::full_like(piece, std::numbers::inv_sqrt3));
      log_probability -= static_cast<double>(piece.size(-1)) * std::numbers::ln2;
    } else {
      const Tensor count = legal[i].sum(-1, /*keepdim=*/true, piece.scalar_type());
      piece = OneHot(piece.where(legal[i], kIllegalLogit).argmax(-1, true), piece.size(-1));
      parameters.push_back(legal[i] / count);
      log_probability -= count.log().squeeze(-1);
    }
  }
  return {Join(pieces), log_probability, Join(parameters)};
}

ActionHead::ActionHead(const Scope& scope, int64_t in, const ActionCodec& codec, int64_t variants,
                       Style style)
    : style_(style) {
  for (const ActionCodec::Part& part : codec.parts()) {
    const auto layer = [&](std::string_view name) {
      return Layer::Linear(scope / part.name / name, in, variants * part.width, style.gain);
    };
    Output& output =
        outputs_.emplace_back(part, layer(part.space.continuous() ? "mean" : "logits"));
    if (!part.space.continuous()) continue;
    if (style.bounding == Bounding::kFree) {
      output.log_deviation =
          (scope / part.name)
              .Constant("log_deviation", variants * part.width, std::log(style.initial_deviation));
    } else {
      output.deviation = layer("stddev");
    }
  }
}

ActionDistribution ActionHead::operator()(const Tensor& hidden, const Tensor& variant) const {
  const auto choose = [&](const Tensor& all) {
    if (!variant.defined()) return all;
    return (all.unflatten(-1, {variant.size(-1), -1}) * variant.unsqueeze(-1)).sum(-2);
  };
  const auto apply = [&](const Layer& layer) { return choose(layer(hidden)); };
  std::vector<ActionDistribution::Factor> factors;
  for (const auto& [part, location, deviation, log_deviation] : outputs_) {
    if (log_deviation.defined()) {
      const Tensor mean = apply(location);
      factors.push_back({mean, choose(log_deviation).exp().expand_as(mean)});
    } else if (part.space.continuous()) {
      factors.push_back(NormalOf(apply(location), apply(deviation), style_.bounding));
    } else if (part.space.choices.size() == 1) {
      factors.push_back({Mixed(apply(location), style_.unimix)});
    } else {
      for (const Tensor& logits : apply(location).split_with_sizes(part.space.choices, -1)) {
        factors.push_back({Mixed(logits, style_.unimix)});
      }
    }
  }
  return ActionDistribution(std::move(factors), style_.bounding);
}

Tensor ActionHead::GenerateNoise(const Noise& noise, torch::IntArrayRef leading) const {
  std::vector<Tensor> pieces;
  for (const Output& output : outputs_) {
    const ActionCodec::Part& part = output.part;
    const auto kind = part.space.continuous() ? Noise::Kind::kNormal : Noise::Kind::kGumbel;
    pieces.push_back(noise.Generate(column::Action(part.name), kind, leading, part.width));
  }
  return Join(pieces);
}

}  // namespace dreamweir::nn
