#include "common/nn/distributions/two_hot.h"

#include "common/nn/core/symlog.h"
#include "common/nn/kernels/cpu/two_hot.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {

TwoHot::TwoHot(int64_t bins, const torch::TensorOptions& options, bool in_symlog)
    : in_symlog_(in_symlog) {
  // From whole numbers, so that the halves mirror each other to the last bit.
  const Tensor points = torch::arange(1 - bins, bins, 2, torch::kFloat64) * 20 / (bins - 1);
  bins_ = (in_symlog ? points : Symexp(points)).to(options);
}

Tensor TwoHot::ToBins(const Tensor& value) const { return in_symlog_ ? Symlog(value) : value; }
Tensor TwoHot::FromBins(const Tensor& value) const { return in_symlog_ ? Symexp(value) : value; }

Tensor TwoHot::Mean(const Tensor& logits) const {
  if (fused::Handles(logits)) return FromBins(fused::TwoHotMean(logits, bins_));
  if (gpu::Handles(logits)) return FromBins(gpu::MeanOfTwoHot(logits, bins_));
  return MeanWithGradient(logits.detach());
}

Tensor TwoHot::MeanWithGradient(const Tensor& logits) const {
  const Tensor probabilities = logits.softmax(-1);
  if (in_symlog_) return Symexp(probabilities.matmul(bins_));
  return ((probabilities - probabilities.flip(-1)) * bins_).sum(-1) / 2;
}

Tensor TwoHot::Encode(const Tensor& value) const {
  const Tensor x = ToBins(value.detach()).unsqueeze(-1).contiguous();
  const Tensor above = torch::searchsorted(bins_, x).clamp(1, bins_.size(0) - 1);
  const Tensor low = bins_.take(above - 1);
  const Tensor share = ((x - low) / (bins_.take(above) - low)).clamp(0, 1);
  return torch::zeros_like(x * bins_).scatter_(-1, above, share).scatter_(-1, above - 1, 1 - share);
}

Tensor TwoHot::Loss(const Tensor& logits, std::vector<Target> targets) const {
  if (fused::Handles(logits) || gpu::Handles(logits)) {
    for (Target& target : targets) target.value = ToBins(target.value.detach());
    return fused::Handles(logits) ? fused::TwoHotLoss(logits, bins_, targets)
                                  : gpu::LossOfTwoHot(logits, bins_, targets);
  }
  Tensor mixture = torch::zeros_like(logits);
  for (const Target& target : targets) mixture.add_(Encode(target.value), target.weight);
  return -(mixture * logits.log_softmax(-1)).sum(-1);
}

}  // namespace dreamweir::nn
