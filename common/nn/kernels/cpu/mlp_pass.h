#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <vector>

#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn::fused {

// Runs a small network forwards and backwards on a block of rows, without autograd and without
// allocating. It reads the layers' live parameters. Not thread-safe.
//
// Each of its matrices is transposed: [units, kRows]. Vector lanes then run over the rows, so
// narrow inputs and outputs waste none, and no weight has to be packed or transposed.
class MlpPass {
 public:
  static constexpr int64_t kRows = 128;

  // Holds one layer and its buffers.
  struct Stage {
    Layer layer;
    Matrix input, input_gradient;  // The first stage's input gets no gradient.
    bool adds_to_input_gradient;
    Matrix values, gradient;
    Matrix units, slopes, inverse_rms;  // Only a layer with a norm has these.
    // These sum the gradients of the parameters.
    Matrix weight_sums, bias_sums, scale_sums;
  };

  // Returns whether a pass can run these layers, and is faster than they are one by one.
  static bool Handles(const std::vector<Layer>& layers);

  // Each of `outputs` is a linear layer on the result of the `hidden` ones.
  MlpPass(const std::vector<Layer>& hidden, const std::vector<Layer>& outputs);
  // The last layer of `network` is its one output.
  explicit MlpPass(const Mlp& network)
      : MlpPass({network.layers.begin(), network.layers.end() - 1}, {network.layers.back()}) {}

  // Sets one row of the input.
  void SetInput(int64_t row, const float* values) const {
    const Matrix input = stages_.front().input;
    for (int64_t unit = 0; unit < input.rows; ++unit) input[unit][row] = values[unit];
  }
  // Computes the outputs for the first `rows` rows of the input.
  void Forward(int64_t rows);
  Matrix output(int64_t index) const { return stages_[first_output_ + index].values; }

  // The caller fills this in for the rows of the last Forward(), and then calls Backward().
  Matrix output_gradient(int64_t index) const { return stages_[first_output_ + index].gradient; }
  void Backward();
  // Adds the gradients of all Backward() calls since the last call to the parameters' own.
  void FlushGradients();

 private:
  Matrix Allocate(int64_t rows, int64_t columns, int64_t stride);
  // Zeroes the rows that fill up the last vector.
  void ClearPadding(Matrix matrix) const;

  std::vector<Tensor> memory_;
  std::vector<Stage> stages_;
  int64_t first_output_;
  int64_t rows_ = 0, padded_rows_ = 0;
};

// Calls `visit(own, first, count)` for each block of `rows` rows, on all threads. `own` is the
// calling thread's element of `by_thread`.
template <typename Passes, typename Visit>
void ForBlocks(std::vector<Passes>& by_thread, int64_t rows, Visit visit) {
  constexpr int64_t kRows = MlpPass::kRows;
  constexpr int64_t kBlocksWorthAThread = 8;
  at::parallel_for(0, (rows + kRows - 1) / kRows, kBlocksWorthAThread,
                   [&](int64_t begin, int64_t end) {
                     for (int64_t first = begin * kRows; first < end * kRows; first += kRows)
                       visit(by_thread[at::get_thread_num()], first, std::min(kRows, rows - first));
                   });
}

// Adds `sums`, which is contiguous, to the gradient of `parameter`, and then zeroes it.
void FlushGradient(Matrix sums, const Tensor& parameter);

}  // namespace dreamweir::nn::fused
