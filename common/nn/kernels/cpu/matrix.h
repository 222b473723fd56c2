#pragma once

#include <torch/types.h>

#include <cstdint>

namespace dreamweir::nn::fused {

// A row-major view of floats that someone else owns. Slicing it costs nothing, which slicing a
// tensor does not: a recurrent step on 16 rows would spend its time making views.
struct Matrix {
  float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;

  [[gnu::always_inline]] float* operator[](int64_t row) const { return data + row * stride; }
  Matrix Rows(int64_t first, int64_t count) const {
    return {(*this)[first], count, columns, stride};
  }
  Matrix Columns(int64_t first, int64_t count) const { return {data + first, rows, count, stride}; }
  // The `index`-th of `count` equal groups of columns.
  Matrix Block(int64_t index, int64_t count) const {
    return Columns(index * (columns / count), columns / count);
  }
};

// Views a contiguous float32 tensor as rows of its last axis.
inline Matrix AsMatrix(const torch::Tensor& tensor) {
  TORCH_CHECK(tensor.is_contiguous(), "a fused operation was given a strided tensor");
  const int64_t columns = tensor.size(-1);
  return {tensor.data_ptr<float>(), tensor.numel() / columns, columns, columns};
}

// The other way round. The tensor does not own the memory.
inline torch::Tensor AsTensor(Matrix matrix) {
  return torch::from_blob(matrix.data, {matrix.rows, matrix.columns}, {matrix.stride, 1});
}

}  // namespace dreamweir::nn::fused
