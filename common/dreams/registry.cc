#include "common/dreams/registry.h"

#include "common/agents/retrieval/trainer.h"
#include "common/dreams/diffusion/trainer.h"
#include "common/dreams/diffusion/world_model.h"
#include "common/dreams/retrieval/world_model.h"

namespace dreamweir::dreams {
namespace {

// A user's encoder belongs to the agent, and not to a dream's model.
Spaces WithoutEncoder(Spaces spaces) {
  spaces.encoder = nullptr;
  return spaces;
}

}  // namespace

std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device) {
  if (spec.dream().has_retrieval())
    return retrieval::MakeWorldModel(spec, WithoutEncoder(spaces), device);
  TORCH_CHECK(spec.dream().has_diffusion(), "the experiment names no model of the registry");
  return diffusion::MakeWorldModel(spec, spaces, device);
}

std::unique_ptr<agents::Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             torch::Device device, nn::Collective& ranks) {
  if (spec.dream().has_retrieval()) {
    return agents::retrieval::MakeTrainer(spec, spec.dream().retrieval(), spec.dream().learners(),
                                          WithoutEncoder(spaces), device, ranks);
  }
  TORCH_CHECK(spec.dream().has_diffusion(), "the experiment names no model of the registry");
  return diffusion::MakeTrainer(spec, spaces, device, ranks);
}

}  // namespace dreamweir::dreams
