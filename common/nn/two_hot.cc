#include "common/nn/two_hot.h"

#include "common/nn/fused/dispatch.h"
#include "common/nn/fused/two_hot.h"
#include "common/nn/gpu/operations.h"
#include "common/nn/symlog.h"

namespace dreamweir::nn {

TwoHot::TwoHot(int64_t bins, const torch::TensorOptions& options)
    // From whole numbers, so that the halves mirror each other to the last bit.
    : bins_(
          Symexp(torch::arange(1 - bins, bins, 2, torch::kFloat64) * 20 / (bins - 1)).to(options)) {
}

Tensor TwoHot::Mean(const Tensor& logits) const {
  if (fused::Handles(logits)) return fused::TwoHotMean(logits, bins_);
  if (gpu::Handles(logits)) return gpu::MeanOfTwoHot(logits, bins_);
  const Tensor probabilities = logits.detach().softmax(-1);
  return ((probabilities - probabilities.flip(-1)) * bins_).sum(-1) / 2;
}

Tensor TwoHot::Encode(const Tensor& value) const {
  const Tensor x = value.detach().unsqueeze(-1).contiguous();
  const Tensor above = torch::searchsorted(bins_, x).clamp(1, bins_.size(0) - 1);
  const Tensor low = bins_.take(above - 1);
  const Tensor share = ((x - low) / (bins_.take(above) - low)).clamp(0, 1);
  return torch::zeros_like(x * bins_).scatter_(-1, above, share).scatter_(-1, above - 1, 1 - share);
}

Tensor TwoHot::Loss(const Tensor& logits, const std::vector<Target>& targets) const {
  if (fused::Handles(logits)) return fused::TwoHotLoss(logits, bins_, targets);
  if (gpu::Handles(logits)) return gpu::LossOfTwoHot(logits, bins_, targets);
  Tensor mixture = torch::zeros_like(logits);
  for (const Target& target : targets) mixture.add_(Encode(target.value), target.weight);
  return -(mixture * logits.log_softmax(-1)).sum(-1);
}

}  // namespace dreamweir::nn
