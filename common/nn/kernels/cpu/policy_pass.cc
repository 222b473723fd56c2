#include "common/nn/kernels/cpu/policy_pass.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

constexpr float kLogSqrtTwoPi = 0.918938533f;
constexpr float kLowestExponent = -87;  // Exp() saturates there, but an illegal choice must have 0.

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
  elements_.resize(width);
}

PolicyPass::PolicyPass(const Mlp& network)
    : network_(network), parameter_width_(network_.output(0).rows) {
  factors_.push_back(
      {0, parameter_width_, network_.output(0), network_.output_gradient(0), parameter_width_});
  elements_.resize(parameter_width_);
}

void PolicyPass::SelectVariants(const Factor& factor) {
  const float* logs =
      factor.log_deviation.defined() ? factor.log_deviation.const_data_ptr<float>() : nullptr;
  for (int64_t variant = 0; variant < variants_; ++variant) {
    const auto own = static_cast<float>(variant);
    for (int64_t i = factor.begin; i < factor.end; ++i) {
      Element& element = elements_[i];
      const int64_t unit = variant * factor.variant_units + i - factor.begin;
      const float* location = factor.location[unit];
      ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
        const float given = location[row];
        const float masked = element.legal[row] != 0 ? given : static_cast<float>(kIllegalLogit);
        const float before = element.centre[row];
        element.centre[row] = variant_[row] == own ? masked : before;
      });
      if (logs == nullptr) continue;
      const float log_size = logs[unit];
      const float size = std::exp(log_size);
      ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
        if (variant_[row] != own) return;
        element.log_size[row] = log_size;
        element.size[row] = size;
      });
    }
  }
}

void PolicyPass::Normalize(const Factor& factor) {
  const std::span<Element> choices(&elements_[factor.begin], factor.end - factor.begin);
  PerRow largest = choices.front().centre;
  PerRow total{};
  for (const Element& choice : choices.subspan(1)) {
    ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
      largest[row] = std::max(float{largest[row]}, float{choice.centre[row]});
    });
  }
  for (Element& choice : choices) {
    ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
      const float logit = choice.centre[row] -= largest[row];
      const float weight = Exp(logit);
      total[row] += choice.size[row] = logit < kLowestExponent ? 0 : weight;
    });
  }
  PerRow log_total;
  ForLanes(0, rows_, [&](int64_t row) DW_INLINE { log_total[row] = Log(total[row]); });
  for (Element& choice : choices) {
    ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
      choice.centre[row] -= log_total[row];
      choice.size[row] /= total[row];
    });
  }
}

void PolicyPass::Forward(int64_t rows) {
  rows_ = rows;
  network_.Forward(rows);
  ForRowsInOrder(0, std::ssize(factors_), [this](int64_t index) DW_INLINE {
    SelectVariants(factors_[index]);
    if (!factors_[index].log_deviation.defined()) Normalize(factors_[index]);
  });
}

void PolicyPass::Sample(int64_t row, const float* noise, float* action, float* parameters) {
  for (const Factor& factor : factors_) {
    const auto centre = [&](int64_t i) { return elements_[i].centre[row]; };
    if (factor.log_deviation.defined()) {
      for (int64_t i = factor.begin; i < factor.end; ++i) {
        action[i] = centre(i) + elements_[i].size[row] * noise[i];
        *parameters++ = centre(i);
      }
    } else {
      int64_t best = factor.begin;
      for (int64_t i = factor.begin; i < factor.end; ++i) {
        if (centre(i) + noise[i] > centre(best) + noise[best]) best = i;
        action[i] = 0;
      }
      action[best] = 1;
    }
    for (int64_t i = factor.begin; i < factor.end; ++i) *parameters++ = elements_[i].size[row];
  }
  SetAction(row, action);
}

PolicyPass::PerRow PolicyPass::LogProbabilities() const {
  PerRow sums{};
  for (const Factor& factor : factors_) {
    ForRowsInOrder(factor.begin, factor.end, [&](int64_t i) DW_INLINE {
      const Element& element = elements_[i];
      if (!factor.log_deviation.defined()) {
        return ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
          sums[row] += element.action[row] * element.centre[row];
        });
      }
      ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
        const float score = (element.action[row] - element.centre[row]) / element.size[row];
        sums[row] -= score * score / 2 + element.log_size[row] + kLogSqrtTwoPi;
      });
    });
  }
  return sums;
}

void PolicyPass::AddEntropies(const Factor& factor, PerRow& sums) const {
  for (int64_t i = factor.begin; i < factor.end; ++i) {
    const Element& element = elements_[i];
    if (factor.log_deviation.defined()) {
      ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
        sums[row] += element.log_size[row] + kLogSqrtTwoPi + 0.5f;
      });
    } else {
      ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
        sums[row] -= element.size[row] * element.centre[row];
      });
    }
  }
}

PolicyPass::PerRow PolicyPass::Entropies() const {
  PerRow sums{};
  ForRowsInOrder(0, std::ssize(factors_),
                 [&](int64_t index) DW_INLINE { AddEntropies(factors_[index], sums); });
  return sums;
}

void PolicyPass::SetGradients(Factor& factor, const PerRow& of_log_probability,
                              const PerRow& of_entropy) const {
  const bool is_normal = factor.log_deviation.defined();
  PerRow entropy{};
  if (!is_normal) AddEntropies(factor, entropy);
  for (int64_t variant = 0; variant < variants_; ++variant) {
    const auto own = static_cast<float>(variant);
    for (int64_t i = factor.begin; i < factor.end; ++i) {
      const Element& element = elements_[i];
      const int64_t unit = variant * factor.variant_units + i - factor.begin;
      float* gradient = factor.gradient[unit];
      if (!is_normal) {
        ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
          const float slope =
              of_log_probability[row] * (element.action[row] - element.size[row]) -
              of_entropy[row] * element.size[row] * (element.centre[row] + entropy[row]);
          const float if_legal = element.legal[row] != 0 ? slope : 0;
          gradient[row] = variant_[row] == own ? if_legal : 0;
        });
        continue;
      }
      float sum = 0;
      ForLanes(0, rows_, [&](int64_t row) DW_INLINE {
        const float score = (element.action[row] - element.centre[row]) / element.size[row];
        const float of_mean = of_log_probability[row] * score / element.size[row];
        const float of_log_size = of_log_probability[row] * (score * score - 1) + of_entropy[row];
        gradient[row] = variant_[row] == own ? of_mean : 0;
        Accumulate(sum, variant_[row] == own ? of_log_size : 0);
      });
      factor.log_deviation_sums[unit] += sum;
    }
  }
}

void PolicyPass::Backward(const PerRow& of_log_probability, const PerRow& of_entropy) {
  ForRowsInOrder(0, std::ssize(factors_), [&](int64_t index) DW_INLINE {
    SetGradients(factors_[index], of_log_probability, of_entropy);
  });
  network_.Backward();
}

void PolicyPass::FlushGradients() {
  network_.FlushGradients();
  for (Factor& factor : factors_) {
    const int64_t size = std::ssize(factor.log_deviation_sums);
    if (size > 0)
      FlushGradient({factor.log_deviation_sums.data(), 1, size, size}, factor.log_deviation);
  }
}

}  // namespace dreamweir::nn::fused
