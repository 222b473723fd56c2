// A Layer's matrix products on a GPU, which cuBLAS computes without any operand being copied.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "common/nn/layers/layer.h"

namespace dreamweir::nn::gpu {

// While one exists, this thread rounds each weight to bfloat16 only once. No weight may change
// during that time.
class RoundWeightsOnce {
 public:
  RoundWeightsOnce();
  RoundWeightsOnce(const RoundWeightsOnce&) = delete;
  RoundWeightsOnce& operator=(const RoundWeightsOnce&) = delete;
  ~RoundWeightsOnce();

 private:
  friend class Weight;

  // Each entry also holds the weight itself, so that no other can take its address.
  std::map<std::pair<const void*, Shape>, std::pair<Tensor, Tensor>> rounded_;
  RoundWeightsOnce* outer_;
};

// Holds a layer's weight in the dtype of its products, outside autograd. Operands are matrices of
// that dtype whose rows may have any stride.
class Weight {
 public:
  enum class Write { kAssign, kAdd };

  explicit Weight(const Layer& layer);

  torch::TensorOptions options() const { return weight_.options(); }
  const Tensor& values() const { return weight_; }
  int64_t inputs() const { return weight_.size(0) * blocks_; }
  int64_t outputs() const { return weight_.size(1); }

  void Multiply(const Tensor& x, const Tensor& out, Write write = Write::kAssign) const;
  // Computes the gradient of `x` from that of `out`.
  void MultiplyBack(const Tensor& incoming, const Tensor& of_x, Write write = Write::kAssign) const;
  Tensor Gradient(const Tensor& x, const Tensor& incoming) const;

 private:
  Tensor weight_;
  int64_t blocks_;
};

// Returns x W as one autograd node. It implements Layer::Project().
Tensor Project(const Layer& layer, const Tensor& x);

// Computes the first products of several networks as one, so that the matrix `x` is read once. Each
// network is changed to use its part of that, and may then be applied only to the first rows of
// `x`.
void ShareFirstProduct(const std::vector<Mlp*>& networks, const Tensor& x);

}  // namespace dreamweir::nn::gpu
