#include "common/agents/dreamer/networks/rssm.h"

#include "common/nn/kernels/cuda/operations.h"

namespace dreamweir::agents::dreamer {

void Rssm::Imagine(const nn::Latent& state, const Tensor& action, const Tensor& noise,
                   const nn::Latent& next) const {
  const torch::NoGradGuard no_grad;
  AdvanceInto(state, action, next);
  if (!next.features.defined()) {
    next.sample.copy_(latents_.Sample(prior_(next.deter), noise));
    return;
  }
  const int64_t deter = next.deter.size(1);
  nn::gpu::SampleInto(latents_.shape, prior_(next.features.slice(1, 0, deter)), noise, next.sample,
                      next.features.slice(1, deter));
}

void Rssm::AdvanceInto(const nn::Latent& state, const Tensor& action,
                       const nn::Latent& next) const {
  next.deter.copy_(Advance(state, action));
  if (next.features.defined()) next.features.slice(1, 0, next.deter.size(1)).copy_(next.deter);
}

}  // namespace dreamweir::agents::dreamer
