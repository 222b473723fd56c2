#include "common/agents/model_free/critic.h"

namespace dreamweir::agents::model_free {

Critic::Critic(const nn::Scope& scope, const NetworkConfig& network_config, int64_t in,
               int64_t out) {
  const Spaces own = CriticSpaces(network_config.format.spaces());
  if (!own.observations.empty())
    encoder_.emplace(scope / "encoder", network_config.encoder(own), own);
  head_ = network_config.Head(scope, in + (encoder_ ? encoder_->size() : 0), out, /*gain=*/0);
}

Tensor Critic::HeadInputs(const Tensor& hidden, const Tensors& inputs) const {
  if (!encoder_) return hidden;
  return nn::Join({hidden, (*encoder_)(SliceSteps(inputs, 0, hidden.size(0)))});
}

}  // namespace dreamweir::agents::model_free
