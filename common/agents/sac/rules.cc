#include "common/agents/model_free/rules.h"

#include "common/base/status.h"

namespace dreamweir::agents::sac {
namespace {

class SacRules final : public model_free::SharedRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    const v1::SacSpec& agent = spec.agent().sac();
    const v1::NetworkSpec& network = agent.network();
    if (network.memory() != "none" || network.previous_inputs()) {
      return InvalidArgument("agent.sac.network.",
                             network.memory() != "none" ? "memory" : "previous_inputs",
                             " is not for sac; set network.frame_stack, or use ppo or dreamer_v3");
    }
    if (agent.blocks() > 0 &&
        (!network.head_widths().empty() || network.activation() != "rms_silu")) {
      return InvalidArgument(
          "agent.sac.blocks must be 0 for network.head_widths or another "
          "network.activation, since blocks have their own");
    }
    return SharedRules::Check(spec);
  }

  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override {
    for (const auto& [name, action] : spaces.actions) {
      if (action.continuous()) continue;
      return InvalidArgument("agent.sac needs continuous actions, but \"", name, "\" of ",
                             spec.env().id(), " is discrete; use ppo, r2d2 or dreamer_v3");
    }
    return SharedRules::CheckSpaces(spec, spaces);
  }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const v1::SacSpec& agent = spec.agent().sac();
    config::Footprint footprint = NetworksFootprint(spec, spaces, /*networks=*/2, 1);
    const double inner = 1.0 * agent.blocks() * agent.expansion() * agent.network().width();
    footprint.parameters += 6 * inner * agent.network().width();
    footprint.bytes_per_trained_step += 80 * inner + 60.0 * agent.bins();
    footprint.untrained_rows += agent.n_steps();
    footprint.passes_per_trained_step = 5;
    return footprint;
  }

  void FillFirstVersion(v1::ExperimentSpec& /*spec*/) const override {}  // It had no SAC.

  std::vector<config::ConditionalPreset> ConditionalPresets() const override {
    std::vector<config::ConditionalPreset> presets = SharedRules::ConditionalPresets();
    presets.push_back({"SAC's `network.head_widths` or `network.head_layers` is set",
                       [](const v1::ExperimentSpec& spec) {
                         const v1::NetworkSpec& network = spec.agent().sac().network();
                         return !network.head_widths().empty() || network.has_head_layers();
                       },
                       {"agent.sac.blocks=0"}});
    return presets;
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const SacRules rules;
  return rules;
}

}  // namespace dreamweir::agents::sac
