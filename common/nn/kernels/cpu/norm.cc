#include "common/nn/kernels/cpu/norm.h"

#include <cmath>

#include "common/nn/kernels/cpu/product.h"
#include "common/nn/kernels/dispatch.h"
#include "common/nn/kernels/elements.h"

namespace dreamweir::nn::fused {
namespace {

struct Norm {
  explicit Norm(const Layer& layer)
      : bias(layer.bias.data_ptr<float>()),
        scale(layer.scale.data_ptr<float>()),
        width(layer.bias.numel()),
        inverse_width(1.0f / static_cast<float>(width)),
        eps(static_cast<float>(layer.eps)) {}

  DW_INLINE float InverseRms(const float* x) const {
    float squares = 0;
    ForLanes(0, width, [&](int64_t i) DW_INLINE {
      Accumulate(squares, (x[i] + bias[i]) * (x[i] + bias[i]));
    });
    return 1.0f / std::sqrt(squares * inverse_width + eps);
  }

  const float* bias;
  const float* scale;
  int64_t width;
  float inverse_width;
  float eps;
};

// A row's root mean square is a long chain of dependent instructions. Taking those of several rows
// first lets the processor overlap them.
constexpr int64_t kGroup = 8;

int64_t Groups(int64_t rows) { return (rows + kGroup - 1) / kGroup; }

}  // namespace

void NormSilu(const Layer& layer, Matrix projected, Matrix out) {
  const Norm norm(layer);
  ForRows(Groups(out.rows), kGroup * norm.width, [=](int64_t group) DW_INLINE {
    const int64_t first = group * kGroup;
    const int64_t count = std::min(kGroup, out.rows - first);
    float inverse_rms[kGroup];
    for (int64_t r = 0; r < count; ++r) inverse_rms[r] = norm.InverseRms(projected[first + r]);
    for (int64_t r = 0; r < count; ++r) {
      const float* x = projected[first + r];
      float* result = out[first + r];
      const float inverse = inverse_rms[r];
      ForSlowLanes(norm.width, [&](int64_t i) DW_INLINE {
        result[i] = Silu((x[i] + norm.bias[i]) * inverse * norm.scale[i]);
      });
    }
  });
}

void AddBias(const Layer& layer, Matrix projected) {
  const float* bias = layer.bias.data_ptr<float>();
  ForRows(projected.rows, projected.columns, [=](int64_t row) DW_INLINE {
    float* x = projected[row];
    ForLanes(0, projected.columns, [&](int64_t i) DW_INLINE { x[i] += bias[i]; });
  });
}

Tensor SumRows(Matrix rows) {
  if (rows.rows > kBandRows * 2) return AsTensor(rows).sum(0);  // Which adds in a cascade.
  Tensor sums = torch::empty(rows.columns);
  float* sum = sums.data_ptr<float>();
  std::fill_n(sum, rows.columns, 0.0f);
  for (int64_t row = 0; row < rows.rows; ++row)
    std::transform(sum, sum + rows.columns, rows[row], sum, std::plus());
  return sums;
}

NormSiluBackward::NormSiluBackward(const Layer& layer)
    : layer_(layer),
      bias_sums_(torch::zeros({at::get_num_threads(), layer.bias.numel()})),
      scale_sums_(torch::zeros_like(bias_sums_)) {}

void NormSiluBackward::operator()(Matrix projected, Matrix out_gradient,
                                  Matrix projected_gradient) const {
  const Norm norm(layer_);
  const Matrix bias_sums = AsMatrix(bias_sums_);
  const Matrix scale_sums = AsMatrix(scale_sums_);
  const auto run = [&](int64_t begin, int64_t end) {
    float* bias_sum = bias_sums[at::get_thread_num()];
    float* scale_sum = scale_sums[at::get_thread_num()];
    ForRowsInOrder(begin, end, [=](int64_t group) DW_INLINE {
      const int64_t first = group * kGroup;
      const int64_t count = std::min(kGroup, projected.rows - first);
      float inverse_rms[kGroup];
      float alignments[kGroup];  // Of the normalised row with its gradient.
      for (int64_t r = 0; r < count; ++r) inverse_rms[r] = norm.InverseRms(projected[first + r]);
      for (int64_t r = 0; r < count; ++r) {
        const float* x = projected[first + r];
        const float* incoming = out_gradient[first + r];
        float* gradient = projected_gradient[first + r];
        const float inverse = inverse_rms[r];
        float alignment = 0;
        ForSlowLanes(norm.width, [&](int64_t i) DW_INLINE {
          const float unit = (x[i] + norm.bias[i]) * inverse;
          const float y = unit * norm.scale[i];
          const float y_gradient = incoming[i] * SiluSlope(y);
          scale_sum[i] += y_gradient * unit;
          gradient[i] = y_gradient * norm.scale[i];
          Accumulate(alignment, y_gradient * y);
        });
        alignments[r] = alignment * norm.inverse_width;
      }
      for (int64_t r = 0; r < count; ++r) {
        const float* x = projected[first + r];
        float* gradient = projected_gradient[first + r];
        const float inverse = inverse_rms[r];
        const float along = alignments[r] * inverse;
        ForLanes(0, norm.width, [&](int64_t i) DW_INLINE {
          const float value = inverse * (gradient[i] - (x[i] + norm.bias[i]) * along);
          gradient[i] = value;
          bias_sum[i] += value;
        });
      }
    });
  };
  // In a nested parallel_for, every thread has the number 0.
  if (at::in_parallel_region()) return run(0, Groups(projected.rows));
  at::parallel_for(0, Groups(projected.rows), Grain(kGroup * norm.width), run);
}

}  // namespace dreamweir::nn::fused
