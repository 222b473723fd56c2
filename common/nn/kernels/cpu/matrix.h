#pragma once

#include <torch/types.h>

#include <cstdint>

namespace dreamweir::nn::fused {

// Views floats in row-major order, without owning them. Unlike a tensor, it costs nothing to slice:
// with tensors, a recurrent step on 16 rows would spend its time making views.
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
  // Returns the `index`-th of `count` equal groups of columns.
  Matrix Block(int64_t index, int64_t count) const {
    return Columns(index * (columns / count), columns / count);
  }
};

// Views a float32 tensor as rows of its last axis. Throws unless the tensor is contiguous.
inline Matrix AsMatrix(const torch::Tensor& tensor) {
  TORCH_CHECK(tensor.is_contiguous(), "a fused operation was given a strided tensor");
  const int64_t columns = tensor.size(-1);
  return {tensor.data_ptr<float>(), tensor.numel() / columns, columns, columns};
}

// Views a matrix as a tensor, which does not own the memory.
inline torch::Tensor AsTensor(Matrix matrix) {
  return torch::from_blob(matrix.data, {matrix.rows, matrix.columns}, {matrix.stride, 1});
}

}  // namespace dreamweir::nn::fused
