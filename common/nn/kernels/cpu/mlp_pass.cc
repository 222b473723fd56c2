#include "common/nn/kernels/cpu/mlp_pass.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/cpu/tiles.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

using MlpStage = MlpPass::Stage;

constexpr int64_t kUnitStride = MlpPass::kRows + 16;  // An odd number of cache lines.
// Larger weights do not stay in the cache without being packed.
constexpr int64_t kMostWeights = 1 << 16;

template <typename Isa>
DW_INLINE inline void MultiplyUnits(Left weight, Matrix in, Matrix out, int64_t rows, Write write) {
  constexpr int64_t kWidth = Isa::kLanes * Isa::kVectors;
  for (int64_t row = 0; row < rows; row += kWidth) {
    const int64_t width = std::min(kWidth, rows - row);
    Panel<Isa>(weight, in.Columns(row, width), out.Columns(row, width), write);
  }
}

// Writes the lanes of `a` and `b` to `out` alternately, from lane kFirst of each on.
template <int kFirst, typename Vector, size_t... kLane>
DW_INLINE inline void Zip(const Vector& a, const Vector& b, Vector& out,
                          std::index_sequence<kLane...> /*lanes*/) {
  out = __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
}

// Transposes a square of one vector's size, by zipping its upper half with its lower repeatedly.
template <typename Isa>
DW_INLINE inline void TransposeSquare(Matrix from, Matrix to) {
  using Vector = typename Isa::Vector;
  constexpr int kLanes = Isa::kLanes;
  constexpr std::make_index_sequence<kLanes> kAll;
  Vector rows[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) std::memcpy(&rows[i], from[i], sizeof(Vector));
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Vector zipped[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      Zip<0>(rows[i], rows[kLanes / 2 + i], zipped[2 * i], kAll);
      Zip<kLanes / 2>(rows[i], rows[kLanes / 2 + i], zipped[2 * i + 1], kAll);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) std::memcpy(to[i], &rows[i], sizeof(Vector));
}

// Adds the gradient of the weights. For whole vectors of units, it is a product with the transposed
// gradient of those units. For the few others, each weight's is a dot product.
template <typename Isa>
DW_INLINE inline void AddWeightGradient(const MlpStage& stage, int64_t rows) {
  constexpr int64_t kWidth = Isa::kLanes * Isa::kVectors;
  const Matrix in = stage.input;
  const int64_t whole = stage.gradient.rows / Isa::kLanes * Isa::kLanes;
  alignas(64) float transposed[MlpPass::kRows * kWidth];
  for (int64_t first = 0; first < whole; first += kWidth) {
    const Matrix panel{transposed, rows, std::min(kWidth, whole - first), kWidth};
    for (int64_t unit = 0; unit < panel.columns; unit += Isa::kLanes) {
      for (int64_t row = 0; row < rows; row += Isa::kLanes) {
        TransposeSquare<Isa>(
            stage.gradient.Rows(first + unit, Isa::kLanes).Columns(row, Isa::kLanes),
            panel.Rows(row, Isa::kLanes).Columns(unit, Isa::kLanes));
      }
    }
    Panel<Isa>({in.data, in.rows, rows, kUnitStride, 1, true}, panel,
               stage.weight_sums.Columns(first, panel.columns), Write::kAdd);
  }
  for (int64_t unit = whole; unit < stage.gradient.rows; ++unit) {
    const float* gradient = stage.gradient[unit];
    for (int64_t i = 0; i < in.rows; ++i) {
      const float* input = in[i];
      float sum = 0;
      ForSlowLanes(rows,
                   [&](int64_t row) DW_INLINE { Accumulate(sum, input[row] * gradient[row]); });
      stage.weight_sums[i][unit] += sum;
    }
  }
}

// Replaces each projection by `function` of it and its bias.
template <typename Function>
DW_INLINE inline void MapUnits(const MlpStage& stage, int64_t rows, Function function) {
  const float* biases = stage.layer.bias.const_data_ptr<float>();
  for (int64_t unit = 0; unit < stage.values.rows; ++unit) {
    float* values = stage.values[unit];
    const float bias = biases[unit];
    ForSlowLanes(rows, [=](int64_t i) DW_INLINE { values[i] = function(values[i] + bias); });
  }
}

DW_INLINE inline void NormUnits(const MlpStage& stage, int64_t rows) {
  const float* biases = stage.layer.bias.const_data_ptr<float>();
  const float* scales = stage.layer.scale.const_data_ptr<float>();
  const int64_t width = stage.values.rows;
  float* inverse_rms = stage.inverse_rms.data;
  std::fill_n(inverse_rms, rows, 0.0f);
  for (int64_t unit = 0; unit < width; ++unit) {
    const float* x = stage.values[unit];
    const float bias = biases[unit];
    ForLanes(0, rows,
             [=](int64_t i) DW_INLINE { inverse_rms[i] += (x[i] + bias) * (x[i] + bias); });
  }
  const auto eps = static_cast<float>(stage.layer.eps);
  for (int64_t i = 0; i < rows; ++i)
    inverse_rms[i] = 1 / std::sqrt(inverse_rms[i] / static_cast<float>(width) + eps);
  for (int64_t unit = 0; unit < width; ++unit) {
    float* values = stage.values[unit];
    float* units = stage.units[unit];
    float* slopes = stage.slopes[unit];
    const float bias = biases[unit];
    const float scale = scales[unit];
    ForSlowLanes(rows, [=](int64_t i) DW_INLINE {
      const float normed = (values[i] + bias) * inverse_rms[i];
      const float y = normed * scale;
      const float gate = Sigmoid(y);
      units[i] = normed;
      values[i] = y * gate;
      slopes[i] = gate * (1 + y * (1 - gate));
    });
  }
}

// Multiplies each gradient by `slope` of its value, and sums the biases' gradients.
template <typename Slope>
DW_INLINE inline void ScaleBySlopes(const MlpStage& stage, int64_t rows, Slope slope) {
  for (int64_t unit = 0; unit < stage.values.rows; ++unit) {
    const float* values = stage.values[unit];
    float* gradient = stage.gradient[unit];
    float sum = 0;
    ForSlowLanes(rows,
                 [&](int64_t i) DW_INLINE { Accumulate(sum, gradient[i] *= slope(values[i])); });
    stage.bias_sums.data[unit] += sum;
  }
}

DW_INLINE inline void NormUnitsBackward(const MlpStage& stage, int64_t rows) {
  const float* scales = stage.layer.scale.const_data_ptr<float>();
  const int64_t width = stage.values.rows;
  alignas(64) float alignments[MlpPass::kRows] = {};  // Of each normalized row with its gradient.
  for (int64_t unit = 0; unit < width; ++unit) {
    const float* units = stage.units[unit];
    const float* slopes = stage.slopes[unit];
    float* gradient = stage.gradient[unit];
    const float scale = scales[unit];
    float sum = 0;
    ForLanes(0, rows, [&](int64_t i) DW_INLINE {
      const float of_y = gradient[i] * slopes[i];
      Accumulate(sum, of_y * units[i]);
      gradient[i] = of_y * scale;
      alignments[i] += of_y * scale * units[i];
    });
    stage.scale_sums.data[unit] += sum;
  }
  const float* inverse_rms = stage.inverse_rms.data;
  const float share = 1 / static_cast<float>(width);
  for (int64_t unit = 0; unit < width; ++unit) {
    const float* units = stage.units[unit];
    float* gradient = stage.gradient[unit];
    float sum = 0;
    ForLanes(0, rows, [&](int64_t i) DW_INLINE {
      Accumulate(sum,
                 gradient[i] = inverse_rms[i] * (gradient[i] - units[i] * alignments[i] * share));
    });
    stage.bias_sums.data[unit] += sum;
  }
}

template <typename Isa>
DW_INLINE inline void StageForward(const MlpStage& stage, int64_t rows) {
  const Layer& layer = stage.layer;
  const int64_t out = stage.values.rows;
  const Left transposed{layer.weight.const_data_ptr<float>(), out, stage.input.rows, 1, out, true};
  MultiplyUnits<Isa>(transposed, stage.input, stage.values, rows, Write::kAssign);
  if (layer.scale.defined()) return NormUnits(stage, rows);
  switch (layer.activation) {
    case Activation::kTanh:
      return MapUnits(stage, rows, [](float x) DW_INLINE { return Tanh(x); });
    case Activation::kRelu:
      return MapUnits(stage, rows, [](float x) DW_INLINE { return x < 0 ? 0 : x; });
    case Activation::kElu:
      return MapUnits(stage, rows, [](float x) DW_INLINE {
        const float below = Exp(x) - 1;
        return x > 0 ? x : below;
      });
    default:
      return MapUnits(stage, rows, [](float x) DW_INLINE { return x; });
  }
}

DW_INLINE inline void ActivationBackward(const MlpStage& stage, int64_t rows) {
  if (stage.layer.scale.defined()) return NormUnitsBackward(stage, rows);
  switch (stage.layer.activation) {
    case Activation::kTanh:
      return ScaleBySlopes(stage, rows, [](float y) DW_INLINE { return 1 - y * y; });
    case Activation::kRelu:
      return ScaleBySlopes(stage, rows, [](float y) DW_INLINE { return y > 0 ? 1.0f : 0.0f; });
    case Activation::kElu:
      return ScaleBySlopes(stage, rows, [](float y) DW_INLINE { return y > 0 ? 1 : y + 1; });
    default:
      return ScaleBySlopes(stage, rows, [](float /*y*/) DW_INLINE { return 1.0f; });
  }
}

template <typename Isa>
DW_INLINE inline void StageBackward(const MlpStage& stage, int64_t rows) {
  ActivationBackward(stage, rows);
  const int64_t in = stage.input.rows;
  const int64_t out = stage.values.rows;
  AddWeightGradient<Isa>(stage, rows);
  if (stage.input_gradient.data == nullptr) return;
  const Left weight{stage.layer.weight.const_data_ptr<float>(), in, out, out, 1};
  MultiplyUnits<Isa>(weight, stage.gradient, stage.input_gradient, rows,
                     stage.adds_to_input_gradient ? Write::kAdd : Write::kAssign);
}

enum class Direction { kForward, kBackward };

template <typename Isa>
DW_INLINE inline void RunStageWith(const MlpStage& stage, int64_t rows, Direction direction) {
  direction == Direction::kForward ? StageForward<Isa>(stage, rows)
                                   : StageBackward<Isa>(stage, rows);
}

DW_AVX512 void RunStageAvx512(const MlpStage& stage, int64_t rows, Direction direction) {
  RunStageWith<Avx512>(stage, rows, direction);
}
DW_AVX2 void RunStageAvx2(const MlpStage& stage, int64_t rows, Direction direction) {
  RunStageWith<Avx2>(stage, rows, direction);
}

void RunStage(const MlpStage& stage, int64_t rows, Direction direction) {
  if (CurrentPath() == Path::kAvx512) return RunStageAvx512(stage, rows, direction);
  if (CurrentPath() == Path::kAvx2) return RunStageAvx2(stage, rows, direction);
  RunStageWith<Portable>(stage, rows, direction);
}

}  // namespace

bool MlpPass::Handles(const std::vector<Layer>& layers) {
  return std::ranges::all_of(layers, [](const Layer& layer) {
    return fused::Handles(layer.weight) && !layer.bfloat16 && layer.blocks == 1 &&
           layer.bias.defined() && layer.activation != Activation::kLayerNormSilu &&
           layer.weight.numel() <= kMostWeights;
  });
}

MlpPass::MlpPass(const std::vector<Layer>& hidden, const std::vector<Layer>& outputs)
    : first_output_(std::ssize(hidden)) {
  const auto units = [&](int64_t count) { return Allocate(count, kRows, kUnitStride); };
  Matrix input = units((hidden.empty() ? outputs : hidden).front().weight.size(0));
  Matrix input_gradient;
  const auto add = [&](const Layer& layer, bool adds_to_input_gradient) {
    const int64_t out = layer.weight.size(1);
    const int64_t normed = layer.scale.defined() ? out : 0;
    stages_.push_back({.layer = layer,
                       .input = input,
                       .input_gradient = input_gradient,
                       .adds_to_input_gradient = adds_to_input_gradient,
                       .values = units(out),
                       .gradient = units(out),
                       .units = units(normed),
                       .slopes = units(normed),
                       .inverse_rms = units(1),
                       .weight_sums = Allocate(input.rows, out, out),
                       .bias_sums = Allocate(1, out, out),
                       .scale_sums = Allocate(1, normed, normed)});
  };
  for (const Layer& layer : hidden) {
    add(layer, false);
    input = stages_.back().values;
    input_gradient = stages_.back().gradient;
  }
  // The backward pass takes the last output first.
  for (const Layer& layer : outputs) add(layer, &layer != &outputs.back());
}

Matrix MlpPass::Allocate(int64_t rows, int64_t columns, int64_t stride) {
  return {memory_.emplace_back(torch::zeros(rows * stride)).data_ptr<float>(), rows, columns,
          stride};
}

void MlpPass::ClearPadding(Matrix matrix) const {
  for (int64_t unit = 0; rows_ < padded_rows_ && unit < matrix.rows; ++unit)
    std::fill(matrix[unit] + rows_, matrix[unit] + padded_rows_, 0.0f);
}

void MlpPass::Forward(int64_t rows) {
  rows_ = rows;
  padded_rows_ = (rows + Avx512::kLanes - 1) / Avx512::kLanes * Avx512::kLanes;
  ClearPadding(stages_.front().input);
  for (const Stage& stage : stages_) RunStage(stage, padded_rows_, Direction::kForward);
}

void MlpPass::Backward() {
  for (int64_t i = std::ssize(stages_) - 1; i >= 0; --i) {
    if (i >= first_output_) ClearPadding(stages_[i].gradient);
    RunStage(stages_[i], padded_rows_, Direction::kBackward);
  }
}

void MlpPass::FlushGradients() {
  for (const Stage& stage : stages_) {
    FlushGradient(stage.weight_sums, stage.layer.weight);
    FlushGradient(stage.bias_sums, stage.layer.bias);
    if (stage.layer.scale.defined()) FlushGradient(stage.scale_sums, stage.layer.scale);
  }
}

void FlushGradient(Matrix sums, const Tensor& parameter) {
  float* gradient = parameter.grad().data_ptr<float>();
  float* sum = sums.data;
  const int64_t count = sums.rows * sums.columns;
  ForRowsInOrder(0, 1, [=](int64_t /*row*/) DW_INLINE {
    ForLanes(0, count, [=](int64_t i) DW_INLINE {
      gradient[i] += sum[i];
      sum[i] = 0;
    });
  });
}

}  // namespace dreamweir::nn::fused
