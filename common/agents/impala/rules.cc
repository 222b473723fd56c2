#include "common/agents/model_free/rules.h"

namespace dreamweir::agents::impala {
namespace {

class ImpalaRules final : public model_free::SharedRules {
 public:
  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillAgentLoop("agent.impala.optimizer.clip_norm=40", spec);
    SharedRules::FillFirstVersion(spec);
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const ImpalaRules rules;
  return rules;
}

}  // namespace dreamweir::agents::impala
