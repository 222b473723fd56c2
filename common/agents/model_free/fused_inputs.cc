#include "common/agents/model_free/fused_inputs.h"

#include "common/nn/kernels/cpu/mlp_pass.h"

namespace dreamweir::agents::model_free {

bool FusedInputs::CanRead(const Torso& torso, const Critic& critic, const Experience& experience) {
  return !torso.has_weights() && !critic.has_encoder_weights() &&
         !experience.pixel_returns.defined() && nn::fused::MlpPass::Handles(critic.head().layers);
}

FusedInputs::FusedInputs(const Tensor& hidden, const Critic& critic, const Experience& experience,
                         const Recorded& recorded)
    : steps(recorded.actions.size(0)), sequences(recorded.actions.size(1)) {
  const Tensor dense = Keep(hidden);
  features = nn::fused::AsMatrix(dense);
  critic_features = nn::fused::AsMatrix(Keep(critic.HeadInputs(dense, experience.inputs)));
  actions = nn::fused::AsMatrix(Keep(recorded.actions));
  if (const Tensor masks = LegalActions(experience.inputs, steps + 1); masks.defined())
    masks_ = Keep(masks).const_data_ptr<bool>();
}

}  // namespace dreamweir::agents::model_free
