// Prepares a learner's updates. The learner, the benchmark and `doctor` share these steps.
#pragma once

#include "common/agents/registry.h"
#include "common/agents/runtime/updater.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

std::unique_ptr<Updater> MakeUpdater(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks,
                                     TrainerMaker make = MakeTrainer);

struct FastPaths {
  absl::Status kernels;                         // This is the result of checking the kernels.
  std::unique_ptr<nn::GraphRecorder> recorder;  // It is null for eager updates.
};

// Checks a GPU's kernels and prepares for its graphs, as far as the experiment uses either.
FastPaths FastPathsFor(const v1::ExperimentSpec& spec, torch::Device device);

// Calls Updater::WarmUpAndVerify with synthetic batches of one rank's size.
absl::Status WarmUpAndVerify(Updater& updater, const v1::ExperimentSpec& spec, const Spaces& spaces,
                             const FastPaths& fast_paths);

// Returns how updates are computed, in words such as "bfloat16, fused kernels, graphs".
std::string DescribePath(const Updater& updater, const v1::ExperimentSpec& spec);

}  // namespace dreamweir::agents
