#include "common/nn/distributions/categorical.h"

#include "common/nn/kernels/cpu/one_hot.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {

Tensor OneHot(const Tensor& classes, int64_t count, torch::ScalarType type) {
  return (classes.unsqueeze(-1) == torch::arange(count, classes.device())).to(type).flatten(-2);
}

Tensor Categoricals::Probabilities(const Tensor& logits) const {
  if (fused::Handles(logits))
    return fused::Probabilities(*this, logits).unflatten(-1, {variables, classes});
  return (1 - unimix) * logits.unflatten(-1, {variables, classes}).softmax(-1) +
         unimix / static_cast<double>(classes);
}

Tensor Categoricals::Sample(const Tensor& logits, const Tensor& uniform) const {
  if (fused::Handles(logits)) return fused::Sample(*this, logits, uniform);
  if (gpu::Handles(logits)) return gpu::Sample(*this, logits, uniform);
  const Tensor passed = Probabilities(logits.detach()).cumsum(-1) <= uniform.unsqueeze(-1);
  return passed.sum(-1).clamp_max(classes - 1).to(torch::kUInt8);
}

std::pair<Tensor, Tensor> Categoricals::SampleStraightThrough(const Tensor& logits,
                                                              const Tensor& uniform) const {
  if (fused::Handles(logits)) return fused::SampleStraightThrough(*this, logits, uniform);
  if (gpu::Handles(logits)) return gpu::SampleStraightThrough(*this, logits, uniform);
  const Tensor sample = Sample(logits, uniform);
  const Tensor probabilities = Probabilities(logits).flatten(-2);
  return {sample,
          OneHot(sample, classes, logits.scalar_type()) + (probabilities - probabilities.detach())};
}

Tensor KlDivergence(const Tensor& p, const Tensor& q) {
  return (p * (p.log() - q.log())).flatten(-2).sum(-1);
}

}  // namespace dreamweir::nn
