#include "common/nn/kernels/cpu/policy_pass.h"

#include <algorithm>
#include <cmath>

namespace dreamweir::nn::fused {
namespace {

constexpr float kLogSqrtTwoPi = 0.918938533f;

std::vector<Layer> LocationLayers(const ActionHead& head) {
  std::vector<Layer> layers;
  for (const ActionHead::Output& output : head.outputs()) layers.push_back(output.location);
  return layers;
}

}  // namespace

bool PolicyPass::Handles(const Mlp& trunk, const ActionHead& head) {
  const auto is_plain = [](const ActionHead::Output& output) {
    return !output.deviation.weight.defined();
  };
  return head.style().unimix == 0 && std::ranges::all_of(head.outputs(), is_plain) &&
         MlpPass::Handles(trunk.layers) && MlpPass::Handles(LocationLayers(head));
}

PolicyPass::PolicyPass(const Mlp& trunk, const ActionHead& head)
    : network_(trunk.layers, LocationLayers(head)) {
  int64_t width = 0;
  for (int64_t index = 0; const ActionHead::Output& output : head.outputs()) {
    const ActionSpace& space = output.part.space;
    int64_t unit = 0;
    for (const int64_t size : space.continuous() ? Shape{output.part.width} : space.choices) {
      factors_.push_back({width, width + size, network_.output(index).Rows(unit, size),
                          network_.output_gradient(index).Rows(unit, size), output.part.width,
                          output.log_deviation});
      width += size;
      unit += size;
      parameter_width_ += space.continuous() ? 2 * size : size;
    }
    variants_ = network_.output(index++).rows / output.part.width;
  }
  centres_ = sizes_ = std::vector<float>(width);
  deviations_ = log_deviations_ = log_deviation_sums_ = std::vector<float>(variants_ * width);
}

PolicyPass::PolicyPass(const Mlp& network)
    : network_(network), parameter_width_(network_.output(0).rows) {
  factors_.push_back(
      {0, parameter_width_, network_.output(0), network_.output_gradient(0), parameter_width_});
  centres_ = sizes_ = std::vector<float>(parameter_width_);
}

void PolicyPass::Forward(int64_t rows) {
  network_.Forward(rows);
  for (const Factor& factor : factors_) {
    if (!factor.log_deviation.defined()) continue;
    const float* logs = factor.log_deviation.const_data_ptr<float>();
    for (int64_t unit = 0; unit < variants_ * factor.variant_units; ++unit) {
      log_deviations_[variants_ * factor.begin + unit] = logs[unit];
      deviations_[variants_ * factor.begin + unit] = std::exp(logs[unit]);
    }
  }
}

void PolicyPass::Select(int64_t row, const bool* legal, int64_t variant) {
  row_ = row;
  legal_ = legal;
  variant_ = variant;
  for (const Factor& factor : factors_) {
    const int64_t begin = factor.begin;
    const int64_t end = factor.end;
    float largest = -INFINITY;
    for (int64_t i = begin; i < end; ++i) {
      const bool is_legal = legal == nullptr || legal[i];
      centres_[i] =
          is_legal ? factor.location[UnitOf(factor, i)][row] : static_cast<float>(kIllegalLogit);
      largest = std::max(largest, centres_[i]);
    }
    if (factor.log_deviation.defined()) {
      for (int64_t i = begin; i < end; ++i) sizes_[i] = deviations_[DeviationOf(factor, i)];
      continue;
    }
    float total = 0;
    for (int64_t i = begin; i < end; ++i) {
      centres_[i] -= largest;
      sizes_[i] = std::exp(centres_[i]);
      total += sizes_[i];
    }
    const float log_total = std::log(total);
    for (int64_t i = begin; i < end; ++i) {
      centres_[i] -= log_total;
      sizes_[i] /= total;
    }
  }
}

void PolicyPass::Sample(const float* noise, float* action, float* parameters) const {
  for (const auto& [begin, end, location, gradient, variant_units, log_deviation] : factors_) {
    if (log_deviation.defined()) {
      for (int64_t i = begin; i < end; ++i) action[i] = centres_[i] + sizes_[i] * noise[i];
      parameters = std::copy(centres_.data() + begin, centres_.data() + end, parameters);
    } else {
      int64_t best = begin;
      for (int64_t i = begin; i < end; ++i) {
        if (centres_[i] + noise[i] > centres_[best] + noise[best]) best = i;
        action[i] = 0;
      }
      action[best] = 1;
    }
    parameters = std::copy(sizes_.data() + begin, sizes_.data() + end, parameters);
  }
}

float PolicyPass::LogProbability(const float* action) const {
  float sum = 0;
  for (const Factor& factor : factors_) {
    const bool is_normal = factor.log_deviation.defined();
    for (int64_t i = factor.begin; i < factor.end; ++i) {
      if (is_normal) {
        const float score = (action[i] - centres_[i]) / sizes_[i];
        sum -= score * score / 2 + log_deviations_[DeviationOf(factor, i)] + kLogSqrtTwoPi;
      } else {
        sum += action[i] * centres_[i];
      }
    }
  }
  return sum;
}

float PolicyPass::CategoricalEntropy(const Factor& factor) const {
  float sum = 0;
  for (int64_t i = factor.begin; i < factor.end; ++i) sum -= sizes_[i] * centres_[i];
  return sum;
}

float PolicyPass::Entropy() const {
  float sum = 0;
  for (const Factor& factor : factors_) {
    if (!factor.log_deviation.defined()) {
      sum += CategoricalEntropy(factor);
      continue;
    }
    for (int64_t i = factor.begin; i < factor.end; ++i)
      sum += log_deviations_[DeviationOf(factor, i)] + kLogSqrtTwoPi + 0.5f;
  }
  return sum;
}

void PolicyPass::SetGradient(const float* action, float of_log_probability, float of_entropy) {
  for (const Factor& factor : factors_) {
    if (factor.log_deviation.defined()) {
      for (int64_t i = factor.begin; i < factor.end; ++i) {
        const float score = (action[i] - centres_[i]) / sizes_[i];
        factor.gradient[UnitOf(factor, i)][row_] = of_log_probability * score / sizes_[i];
        log_deviation_sums_[DeviationOf(factor, i)] +=
            of_log_probability * (score * score - 1) + of_entropy;
      }
      continue;
    }
    const float entropy = CategoricalEntropy(factor);
    for (int64_t i = factor.begin; i < factor.end; ++i) {
      const float slope = of_log_probability * (action[i] - sizes_[i]) -
                          of_entropy * sizes_[i] * (centres_[i] + entropy);
      factor.gradient[UnitOf(factor, i)][row_] = legal_ == nullptr || legal_[i] ? slope : 0;
    }
  }
}

void PolicyPass::Backward() {
  network_.Backward();
  if (variants_ == 1) return;
  // SetGradient() writes only the selected variant's.
  for (const Factor& factor : factors_) {
    for (int64_t variant = 0; variant < variants_; ++variant) {
      for (int64_t unit = 0; unit < factor.gradient.rows; ++unit)
        std::fill_n(factor.gradient[variant * factor.variant_units + unit], MlpPass::kRows, 0.0f);
    }
  }
}

void PolicyPass::FlushGradients() {
  network_.FlushGradients();
  for (const Factor& factor : factors_) {
    const int64_t size = variants_ * factor.variant_units;
    if (factor.log_deviation.defined())
      FlushGradient({&log_deviation_sums_[variants_ * factor.begin], 1, size, size},
                    factor.log_deviation);
  }
}

}  // namespace dreamweir::nn::fused
