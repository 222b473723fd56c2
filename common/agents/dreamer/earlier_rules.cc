// The rules of DreamerV2, Dreamer v1 and PlaNet.
#include "common/agents/dreamer/earlier_rules.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"

namespace dreamweir::agents::dreamer::earlier {
namespace {

class EarlierRules final : public config::AgentRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    const v1::PlannerSpec& planner = spec.agent().planet().planner();
    if (planner.elites() > planner.candidates()) {
      return InvalidArgument("agent.planet.planner.elites must be at most candidates (",
                             planner.candidates(), "), not ", planner.elites());
    }
    return absl::OkStatus();
  }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const auto& model = config::PartOf<v1::LatentModelSpec>(spec);
    const auto& behaviour = config::PartOf<v1::BehaviourSpec>(spec);
    const double deter = model.deter();
    const double width = model.width();
    const double features =
        deter + 1.0 * model.latents() * std::max(1, spec.agent().dreamer_v2().classes());
    const double layers = 3.0 * (model.layers() + behaviour.layers());
    config::Footprint sum = AutoencoderFootprint(spaces, model.conv_depth(), model.conv_stages());
    sum.parameters += deter * (6 * deter + 3 * features) + width * (6 * features + layers * width);
    sum.passes_per_trained_step += 2.0 * behaviour.imagination_horizon();
    sum.bytes_per_trained_step +=
        8 * (behaviour.imagination_horizon() + 1.0) * (6 * deter + 3 * features + layers * width);
    return sum;
  }
};

}  // namespace

config::Footprint AutoencoderFootprint(const Spaces& spaces, double depth, int stages) {
  double pixels = 0;
  for (const auto& [name, type] : spaces.observations)
    pixels += spaces.IsImage(name) ? static_cast<double>(type.shape[0] * type.shape[1]) : 0;
  const double deepest = depth * std::pow(2, stages - 1);
  return {.parameters = pixels > 0 ? 75 * deepest * deepest : 0,
          .bytes_per_trained_step = pixels * (80 + 12 * depth)};
}

const config::AgentRules& Rules() {
  static const EarlierRules rules;
  return rules;
}

}  // namespace dreamweir::agents::dreamer::earlier
