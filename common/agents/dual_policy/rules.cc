#include "common/agents/model_free/rules.h"

namespace dreamweir::agents::dual_policy {
namespace {

class DualPolicyRules final : public model_free::SharedRules {
 public:
  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    return NetworksFootprint(spec, spaces, /*networks=*/2, spec.learners().sequence_length());
  }

  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillAgentLoop("agent.dual_policy.optimizer.clip_norm=40", spec);
    SharedRules::FillFirstVersion(spec);
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const DualPolicyRules rules;
  return rules;
}

}  // namespace dreamweir::agents::dual_policy
