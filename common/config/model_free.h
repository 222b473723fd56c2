#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// The units of each layer that all heads share, and of each hidden layer of a head.
std::vector<int64_t> SharedWidths(const v1::NetworkSpec& network);
std::vector<int64_t> HeadWidths(const v1::NetworkSpec& network);

// Returns network.image_network, with `auto` decided.
std::string_view ImageNetworkOf(const v1::NetworkSpec& network, const Spaces& spaces);

// Whether PPO's minibatches are of single steps.
inline bool ShufflesSteps(const v1::PpoSpec& ppo) {
  return ppo.shuffle_steps() && ppo.network().memory() == "none";
}

// The gamma of the experiment's agent, which must be model-free.
double DiscountOf(const v1::ExperimentSpec& spec);

// What pixel control looks at.
struct PixelWindow {
  std::string observation;
  int64_t crop;
};

absl::StatusOr<PixelWindow> FindPixelWindow(const v1::ExperimentSpec& spec, const Spaces& spaces);

}  // namespace dreamweir::config
