#include "common/nn/kernels/cpu/two_hot.h"

#include <cmath>
#include <span>

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/kernels/elements.h"

namespace dreamweir::nn::fused {
namespace {

Tensor OnePerRow(const Tensor& logits) {
  return torch::empty(logits.sizes().slice(0, logits.dim() - 1));
}

}  // namespace

Tensor TwoHotMean(const Tensor& logits, const Tensor& bins) {
  const Tensor input = logits.contiguous();
  const Matrix rows = AsMatrix(input);
  const int64_t count = rows.columns;
  const float* support = bins.data_ptr<float>();
  Tensor result = OnePerRow(logits);
  float* means = result.data_ptr<float>();
  ForRows(rows.rows, count, [=](int64_t row) DW_INLINE {
    const float* x = rows[row];
    const float largest = Maximum(x, count);
    float total = count % 2 == 1 ? Exp(x[count / 2] - largest) : 0;
    float moment = 0;
    ForSlowLanes(count / 2, [&](int64_t i) DW_INLINE {
      const float own = Exp(x[i] - largest);
      const float mirrored = Exp(x[count - 1 - i] - largest);
      Accumulate(total, own + mirrored);
      Accumulate(moment, (own - mirrored) * support[i]);
    });
    means[row] = moment / total;
  });
  return result;
}

Tensor TwoHotLoss(const Tensor& logits, const Tensor& bins,
                  const std::vector<TwoHot::Target>& targets) {
  const Tensor input = logits.contiguous();
  const Matrix rows = AsMatrix(input);
  const float* support = bins.data_ptr<float>();

  float total_weight = 0;
  std::vector<Pair> pairs;  // [targets, rows]
  pairs.reserve(targets.size() * rows.rows);
  for (const auto& [value, weight] : targets) {
    TORCH_CHECK(value.numel() == rows.rows, "a two-hot target does not match its logits");
    const Tensor values = value.contiguous();
    total_weight += static_cast<float>(weight);
    for (const float target : std::span(values.data_ptr<float>(), rows.rows)) {
      pairs.push_back(Locate(support, rows.columns, target, static_cast<float>(weight)));
    }
  }

  const Tensor result = OnePerRow(logits);
  const Tensor normalizers = OnePerRow(logits);
  float* losses = result.data_ptr<float>();
  float* log_totals = normalizers.data_ptr<float>();
  ForRows(rows.rows, rows.columns, [=, all = std::span(pairs)](int64_t row) DW_INLINE {
    const float* x = rows[row];
    const float largest = Maximum(x, rows.columns);
    float total = 0;
    ForSlowLanes(rows.columns,
                 [&](int64_t i) DW_INLINE { Accumulate(total, Exp(x[i] - largest)); });
    const float log_total = log_totals[row] = largest + std::log(total);
    losses[row] = 0;
    for (size_t i = row; i < all.size(); i += rows.rows) {
      const auto [below, low, high] = all[i];
      losses[row] += low * (log_total - x[below]) + high * (log_total - x[below + 1]);
    }
  });

  const auto backward = [=, pairs = std::move(pairs)](const TensorList& incoming) {
    const Tensor gradient = torch::empty_like(input);
    const Matrix out = AsMatrix(gradient);
    const float* factors = incoming[0].data_ptr<float>();
    const float* logs = normalizers.data_ptr<float>();
    ForRows(rows.rows, rows.columns, [=, all = std::span(pairs)](int64_t row) DW_INLINE {
      const float* x = rows[row];
      float* y = out[row];
      const float factor = factors[row];
      const float log_total = logs[row];
      ForSlowLanes(rows.columns, [&](int64_t i) DW_INLINE {
        y[i] = factor * total_weight * Exp(x[i] - log_total);
      });
      for (size_t i = row; i < all.size(); i += rows.rows) {
        y[all[i].below] -= factor * all[i].low;
        y[all[i].below + 1] -= factor * all[i].high;
      }
    });
    return TensorList{gradient};
  };
  return Record({input}, {result}, backward)[0];
}

}  // namespace dreamweir::nn::fused
