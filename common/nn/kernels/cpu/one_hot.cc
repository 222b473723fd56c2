#include "common/nn/kernels/cpu/one_hot.h"

#include <cstring>

#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// kWidth columns of one row of OneHotProduct, summed in registers.
template <int kWidth>
DW_INLINE inline void SumRows(const uint8_t* classes, int64_t variables, int64_t count,
                              Matrix weight, int64_t column, float* out, Write write) {
  constexpr int kLanes = std::min(kWidth, 16);
  typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));  // NOLINT
  Vector sums[kWidth / kLanes] = {};
  if (write == Write::kAdd) std::memcpy(sums, out + column, sizeof(sums));
  for (int64_t v = 0; v < variables; ++v) {
    const float* row = weight[v * count + classes[v]] + column;
#pragma GCC unroll 4
    for (int i = 0; i < kWidth / kLanes; ++i) {
      Vector term;
      std::memcpy(&term, row + i * kLanes, sizeof(term));
      sums[i] += term;
    }
  }
  std::memcpy(out + column, sums, sizeof(sums));
}

// Calls `body` with the number of classes, as a constant if it is one of the small ones, for which
// a loop would cost more than its work.
template <typename Body>
void WithClassCount(int64_t count, Body body) {
  if (count == 4) return body(std::integral_constant<int64_t, 4>());
  if (count == 8) return body(std::integral_constant<int64_t, 8>());
  body(count);
}

// Computes the softmax of each variable in a row.
template <typename Count>
DW_INLINE inline void Softmax(const float* logits, int64_t variables, Count count, float* out) {
  for (int64_t v = 0; v < variables; ++v) {
    const float* x = logits + v * count;
    float largest = x[0];
    for (int64_t i = 1; i < count; ++i) largest = x[i] > largest ? x[i] : largest;
    for (int64_t i = 0; i < count; ++i) out[v * count + i] = x[i] - largest;
  }
  ForSlowLanes(variables * count, [&](int64_t i) DW_INLINE { out[i] = Exp(out[i]); });
  for (int64_t v = 0; v < variables; ++v) {
    float* p = out + v * count;
    float total = 0;
    for (int64_t i = 0; i < count; ++i) total += p[i];
    const float inverse = 1.0f / total;
    for (int64_t i = 0; i < count; ++i) p[i] *= inverse;
  }
}

// Gives `output` the gradient of the probabilities.
Tensor AsProbabilities(const Categoricals& shape, const Tensor& logits, const Tensor& softmax,
                       const Tensor& output) {
  return Record({logits}, {output}, [=](const TensorList& incoming) {
    const Tensor gradient = torch::zeros_like(softmax);
    StraightThroughBackward(shape, AsMatrix(softmax), AsMatrix(incoming[0]), AsMatrix(gradient));
    return TensorList{gradient};
  })[0];
}

}  // namespace

void OneHotProduct(const uint8_t* classes, int64_t variables, Matrix weight, Matrix out,
                   Write write) {
  const int64_t count = weight.rows / variables;
  ForRows(out.rows, variables * out.columns, [=](int64_t row) DW_INLINE {
    const uint8_t* own = classes + row * variables;
    int64_t i = 0;
    for (; i + 64 <= out.columns; i += 64)
      SumRows<64>(own, variables, count, weight, i, out[row], write);
    for (; i + 16 <= out.columns; i += 16)
      SumRows<16>(own, variables, count, weight, i, out[row], write);
    for (; i < out.columns; ++i) SumRows<1>(own, variables, count, weight, i, out[row], write);
  });
}

void OneHotWeightGradient(const uint8_t* classes, int64_t variables, Matrix out_gradient,
                          Matrix weight_gradient) {
  const int64_t count = weight_gradient.rows / variables;
  AsTensor(weight_gradient).zero_();
  at::parallel_for(0, variables, Grain(out_gradient.rows), [&](int64_t begin, int64_t end) {
    ForRowsInOrder(0, out_gradient.rows, [=](int64_t row) DW_INLINE {
      const float* term = out_gradient[row];
      for (int64_t v = begin; v < end; ++v) {
        float* sum = weight_gradient[v * count + classes[row * variables + v]];
        ForLanes(0, out_gradient.columns, [&](int64_t i) DW_INLINE { sum[i] += term[i]; });
      }
    });
  });
}

void WriteOneHot(const Categoricals& shape, const uint8_t* classes, Matrix out) {
  for (int64_t row = 0; row < out.rows; ++row) {
    std::fill_n(out[row], out.columns, 0.0f);
    for (int64_t v = 0; v < shape.variables; ++v) out[row][v * shape.classes + *classes++] = 1;
  }
}

void Sample(const Categoricals& shape, Matrix logits, Matrix uniform, Matrix softmax,
            uint8_t* classes) {
  const int64_t variables = shape.variables;
  const auto kept = static_cast<float>(1 - shape.unimix);
  const auto floor = static_cast<float>(shape.unimix / static_cast<double>(shape.classes));
  WithClassCount(shape.classes, [&](auto count) {
    ForRows(logits.rows, logits.columns, [=](int64_t row) DW_INLINE {
      Softmax(logits[row], variables, count, softmax[row]);
      for (int64_t v = 0; v < variables; ++v) {
        const float* p = softmax[row] + v * count;
        const float threshold = uniform[row][v];
        float cumulative = 0;
        int passed = 0;
        for (int64_t i = 0; i + 1 < count; ++i) {
          cumulative += kept * p[i] + floor;
          passed += cumulative <= threshold ? 1 : 0;
        }
        classes[row * variables + v] = static_cast<uint8_t>(passed);
      }
    });
  });
}

Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform) {
  Tensor classes = torch::empty(uniform.sizes(), torch::kUInt8);
  Sample(shape, AsMatrix(logits.contiguous()), AsMatrix(uniform.contiguous()),
         AsMatrix(torch::empty(logits.sizes())), classes.data_ptr<uint8_t>());
  return classes;
}

void StraightThroughBackward(const Categoricals& shape, Matrix softmax, Matrix sample_gradient,
                             Matrix logits_gradient) {
  const auto kept = static_cast<float>(1 - shape.unimix);
  WithClassCount(shape.classes, [&](auto count) {
    ForRows(softmax.rows, softmax.columns, [=](int64_t row) DW_INLINE {
      for (int64_t first = 0; first < softmax.columns; first += count) {
        const float* p = softmax[row] + first;
        const float* incoming = sample_gradient[row] + first;
        float* gradient = logits_gradient[row] + first;
        float mean = 0;
        for (int64_t i = 0; i < count; ++i) mean += p[i] * incoming[i];
        for (int64_t i = 0; i < count; ++i) gradient[i] += kept * p[i] * (incoming[i] - mean);
      }
    });
  });
}

std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform) {
  const Tensor input = logits.contiguous();
  const Tensor softmax = torch::empty(input.sizes());
  const Tensor one_hot = torch::empty(input.sizes());
  const Tensor classes = torch::empty(uniform.sizes(), torch::kUInt8);
  Sample(shape, AsMatrix(input), AsMatrix(uniform.contiguous()), AsMatrix(softmax),
         classes.data_ptr<uint8_t>());
  WriteOneHot(shape, classes.data_ptr<uint8_t>(), AsMatrix(one_hot));
  return {classes, AsProbabilities(shape, input, softmax, one_hot)};
}

Tensor Probabilities(const Categoricals& shape, const Tensor& logits) {
  const Tensor input = logits.contiguous();
  const Tensor softmax = torch::empty(input.sizes());
  const Matrix in = AsMatrix(input);
  const Matrix out = AsMatrix(softmax);
  WithClassCount(shape.classes, [&, variables = shape.variables](auto count) {
    ForRows(in.rows, in.columns,
            [=](int64_t row) DW_INLINE { Softmax(in[row], variables, count, out[row]); });
  });
  const double floor = shape.unimix / static_cast<double>(shape.classes);
  return AsProbabilities(shape, input, softmax, (softmax * (1 - shape.unimix)).add_(floor));
}

}  // namespace dreamweir::nn::fused
