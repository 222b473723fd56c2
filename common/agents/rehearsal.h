// The start of a learner, which the benchmark and `doctor` share.
#pragma once

#include "common/agents/updater.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents {

std::unique_ptr<Updater> MakeUpdater(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks);

// Kernels and graphs on a GPU, as far as the experiment allows them; nothing on a CPU.
Updater::Shortcuts ShortcutsFor(const v1::ExperimentSpec& spec, torch::Device device);

// Updater::Rehearse, on synthetic batches of one rank's size.
absl::Status Rehearse(Updater& updater, const v1::ExperimentSpec& spec, const Spaces& spaces,
                      const Updater::Shortcuts& shortcuts);

// How updates are made, in words: "bfloat16, GPU kernels, graphs".
std::string DescribePath(const Updater& updater, const v1::ExperimentSpec& spec);

}  // namespace dreamweir::agents
