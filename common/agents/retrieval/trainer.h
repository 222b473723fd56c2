#pragma once

#include <memory>

#include "common/agents/trainer.h"
#include "common/data/space.h"
#include "common/nn/distributed/collective.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::retrieval {

// Creates a trainer whose updates train the VAE on a batch and add that batch to the memory. The
// memory is part of the weights, so it reaches actors, checkpoints and exports together with the
// VAE that wrote it.
std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& experiment,
                                     const v1::RetrievalSpec& spec,
                                     const v1::LearnersSpec& learners, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks);

}  // namespace dreamweir::agents::retrieval
