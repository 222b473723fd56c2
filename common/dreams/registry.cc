#include "common/dreams/registry.h"

#include "common/dreams/diffusion/trainer.h"
#include "common/dreams/diffusion/world_model.h"

namespace dreamweir::dreams {

std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device) {
  TORCH_CHECK(spec.dream().has_diffusion(), "the experiment names no model of the registry");
  return diffusion::MakeWorldModel(spec, spaces, device);
}

std::unique_ptr<agents::Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             torch::Device device, nn::Collective& ranks) {
  TORCH_CHECK(spec.dream().has_diffusion(), "the experiment names no model of the registry");
  return diffusion::MakeTrainer(spec, spaces, device, ranks);
}

}  // namespace dreamweir::dreams
