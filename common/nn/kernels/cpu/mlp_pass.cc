#include "common/nn/kernels/cpu/mlp_pass.h"

#include <algorithm>
#include <cmath>

#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/cpu/tiles.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

using MlpStage = MlpPass::Stage;
using Quad = Portable::Vector;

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

// Returns the sum of each vector's lanes.
template <typename Isa>
DW_INLINE inline Quad SumLanes(const typename Isa::Vector (&vectors)[4]) {
  Quad quads[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    Quad parts[Isa::kLanes / 4];
    std::memcpy(parts, &vectors[i], sizeof(parts));
    quads[i] = parts[0];
#pragma GCC unroll 4
    for (int part = 1; part < Isa::kLanes / 4; ++part) quads[i] += parts[part];
  }
  const auto pairs = [](Quad a, Quad b) DW_INLINE {
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
  };
  return pairs(pairs(quads[0], quads[1]), pairs(quads[2], quads[3]));
}

// Adds the dot products of three units of `in` with four of `gradient`, from the given ones on. At
// an edge, the last unit stands in for those that are missing.
template <typename Isa>
DW_INLINE inline void AddWeightTile(Matrix in, int64_t top, Matrix gradient, int64_t left,
                                    int64_t rows, Matrix sums) {
  using Vector = typename Isa::Vector;
  const float* inputs[3];
  const float* gradients[4];
  for (int i = 0; i < 3; ++i) inputs[i] = in[std::min(top + i, in.rows - 1)];
  for (int o = 0; o < 4; ++o) gradients[o] = gradient[std::min(left + o, gradient.rows - 1)];
  Vector products[3][4] = {};
  for (int64_t row = 0; row < rows; row += Isa::kLanes) {
    Vector x[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) std::memcpy(&x[i], inputs[i] + row, sizeof(Vector));
#pragma GCC unroll 4
    for (int o = 0; o < 4; ++o) {
      Vector g;
      std::memcpy(&g, gradients[o] + row, sizeof(Vector));
#pragma GCC unroll 3
      for (int i = 0; i < 3; ++i) products[i][o] += x[i] * g;
    }
  }
#pragma GCC unroll 3
  for (int i = 0; i < 3; ++i) {
    if (top + i >= in.rows) break;
    Quad total = SumLanes<Isa>(products[i]);
    float* target = sums[top + i] + left;
    if (left + 4 > gradient.rows) {
      for (int64_t o = 0; o < gradient.rows - left; ++o) target[o] += total[o];
      continue;
    }
    Quad before;
    std::memcpy(&before, target, sizeof(Quad));
    total += before;
    std::memcpy(target, &total, sizeof(Quad));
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
    ForSlowLanes(rows, [&](int64_t i) DW_INLINE { sum += gradient[i] *= slope(values[i]); });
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
      sum += of_y * units[i];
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
      sum += gradient[i] = inverse_rms[i] * (gradient[i] - units[i] * alignments[i] * share);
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
  constexpr int64_t kUnitsInCache = 33;
  for (int64_t first = 0; first < in; first += kUnitsInCache) {
    for (int64_t left = 0; left < out; left += 4) {
      for (int64_t top = first; top < std::min(in, first + kUnitsInCache); top += 3)
        AddWeightTile<Isa>(stage.input, top, stage.gradient, left, rows, stage.weight_sums);
    }
  }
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
