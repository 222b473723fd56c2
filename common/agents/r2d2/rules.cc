#include "common/agents/model_free/rules.h"

#include "common/base/status.h"
#include "common/config/schema/scalars.h"

namespace dreamweir::agents::r2d2 {
namespace {

constexpr double kMostJointActions = 4096;

absl::Status CheckJointActions(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  double combinations = 1;
  for (const auto& [name, action] : spaces.actions) {
    if (action.continuous()) {
      return InvalidArgument("agent.r2d2 needs discrete actions, but \"", name, "\" of ",
                             spec.env().id(), " is continuous; use ppo, impala or option_critic");
    }
    for (const int64_t choices : action.choices) combinations *= static_cast<double>(choices);
  }
  if (combinations <= kMostJointActions) return absl::OkStatus();
  return InvalidArgument("agent.r2d2 values each combination of actions, up to ", kMostJointActions,
                         ", but ", spec.env().id(), " has ", config::FormatNumber(combinations),
                         "; use ppo, impala or option_critic");
}

class R2d2Rules final : public model_free::SharedRules {
 public:
  absl::Status CheckSpaces(const v1::ExperimentSpec& spec, const Spaces& spaces) const override {
    DW_RETURN_IF_ERROR(CheckJointActions(spec, spaces));
    return SharedRules::CheckSpaces(spec, spaces);
  }

  bool reads_critic_observations() const override { return false; }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    const v1::R2D2Spec& agent = spec.agent().r2d2();
    config::Footprint footprint =
        NetworksFootprint(spec, spaces, /*networks=*/1, agent.state_interval());
    footprint.untrained_rows += 1.0 * agent.burn_in() + agent.n_steps() + agent.state_interval();
    return footprint;
  }

  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillAgentLoop("agent.r2d2={discount: 0.997, burn_in: 40, state_interval: 40}", spec);
    config::FillAgentLoop("agent.r2d2={whole_sequences: false, target_interval: 2500}", spec);
    config::FillAgentLoop("agent.r2d2.optimizer={learning_rate: 1e-4, eps: 1e-3, clip_norm: 80}",
                          spec);
    config::FillAgentLoop("learners={batch_size: 64, sequence_length: 80}", spec);
    config::FillAgentLoop("replay={ratio: 8, prefill: 10000}", spec);
    config::FillAgentLoop("actors.chunk_length=16", spec);
    SharedRules::FillFirstVersion(spec);
  }

  // The memory comes first, since other defaults depend on it.
  void FillDefaults(v1::ExperimentSpec& spec) const override {
    config::FillAgentLoop("agent.r2d2.network.memory=lstm", spec);
    SharedRules::FillDefaults(spec);
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const R2d2Rules rules;
  return rules;
}

}  // namespace dreamweir::agents::r2d2
