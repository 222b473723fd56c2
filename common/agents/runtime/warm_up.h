// The start of a learner, which the benchmark and `doctor` share.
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
  absl::Status kernels;                         // The outcome of their check.
  std::unique_ptr<nn::GraphRecorder> recorder;  // Null for eager updates.
};

// Checks a GPU's kernels and prepares for its graphs, as far as the experiment uses either.
FastPaths FastPathsFor(const v1::ExperimentSpec& spec, torch::Device device);

// Updater::WarmUpAndVerify, on synthetic batches of one rank's size.
absl::Status WarmUpAndVerify(Updater& updater, const v1::ExperimentSpec& spec, const Spaces& spaces,
                             const FastPaths& fast_paths);

// How updates are made, in words: "bfloat16, GPU kernels, graphs".
std::string DescribePath(const Updater& updater, const v1::ExperimentSpec& spec);

}  // namespace dreamweir::agents
