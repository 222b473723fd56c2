// Declares the rules for the settings that model-free agents share. They need no LibTorch.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "common/agents/rules.h"

namespace dreamweir::agents::model_free {

// These rules suit any agent whose message has a NetworkSpec and a `discount`. Rules() returns them
// as they are, and an agent with more to say derives its own.
class SharedRules : public config::AgentRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override;
  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override;
  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    return NetworksFootprint(spec, spaces, /*networks=*/1, spec.learners().sequence_length());
  }
  bool reads_critic_observations() const override { return true; }
  void FillFirstVersion(v1::ExperimentSpec& spec) const override;
  std::vector<config::ConditionalPreset> ConditionalPresets() const override;

 protected:
  // Estimates for so many `networks`, whose recurrent state every `state_interval`-th row stores.
  static config::Footprint NetworksFootprint(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             double networks, double state_interval);
};

// These return the units of each layer that all heads share, and of each hidden layer of a head.
std::vector<int64_t> SharedWidths(const v1::NetworkSpec& network);
std::vector<int64_t> HeadWidths(const v1::NetworkSpec& network);

// Returns network.image_network, with `auto` decided.
std::string_view ImageNetworkOf(const v1::NetworkSpec& network, const Spaces& spaces);

// Returns the gamma of the experiment's agent, which must be model-free.
double DiscountOf(const v1::ExperimentSpec& spec);

// Names the image that pixel control looks at, and the side of its centre crop.
struct PixelWindow {
  std::string observation;
  int64_t crop;
};

absl::StatusOr<PixelWindow> FindPixelWindow(const v1::ExperimentSpec& spec, const Spaces& spaces);

}  // namespace dreamweir::agents::model_free
