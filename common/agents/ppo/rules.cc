#include "common/agents/ppo/rules.h"

#include "common/agents/model_free/rules.h"
#include "common/base/status.h"

namespace dreamweir::agents::ppo {
namespace {

absl::Status CheckMinibatches(const v1::PpoSpec& ppo, const v1::LearnersSpec& learners) {
  const bool by_steps = ShufflesSteps(ppo);
  const int64_t parts = int64_t{learners.batch_size() / learners.count()} *
                        (by_steps ? learners.sequence_length() : 1);
  if (parts % ppo.minibatches() == 0) return absl::OkStatus();
  return InvalidArgument("agent.ppo.minibatches must divide the ", by_steps ? "steps" : "sequences",
                         " of a rank (", parts, ": learners.batch_size",
                         by_steps ? " times learners.sequence_length," : "",
                         " over learners.count), which ", ppo.minibatches(), " does not");
}

bool HasMemory(const v1::ExperimentSpec& spec) {
  const v1::NetworkSpec& network = spec.agent().ppo().network();
  return network.has_memory() && network.memory() != "none";
}

class PpoRules final : public model_free::SharedRules {
 public:
  absl::Status Check(const v1::ExperimentSpec& spec) const override {
    DW_RETURN_IF_ERROR(SharedRules::Check(spec));
    return CheckMinibatches(spec.agent().ppo(), spec.learners());
  }

  void FillFirstVersion(v1::ExperimentSpec& spec) const override {
    config::FillAgentLoop(
        "agent.ppo={discount: 0.99, entropy_scale: 0.01, epochs: 4, minibatches: 4}", spec);
    config::FillAgentLoop("agent.ppo={anneal_clip: true, shuffle_steps: false, decoupled: false}",
                          spec);
    config::FillAgentLoop("learners.batch_size=16", spec);
    SharedRules::FillFirstVersion(spec);
  }

  std::vector<config::ConditionalPreset> ConditionalPresets() const override {
    std::vector<config::ConditionalPreset> presets = SharedRules::ConditionalPresets();
    presets.push_back({"PPO has a memory", HasMemory, {"agent.ppo={epochs: 4, minibatches: 4}"}});
    return presets;
  }

  config::Footprint FootprintOf(const v1::ExperimentSpec& spec,
                                const Spaces& spaces) const override {
    config::Footprint footprint = SharedRules::FootprintOf(spec, spaces);
    footprint.epochs = spec.agent().ppo().epochs();
    return footprint;
  }

  // The optimizer counts a step for each minibatch of each epoch.
  config::Warmup WarmupOf(const v1::ExperimentSpec& spec) const override {
    config::Warmup warmup = LongestWarmup(spec);
    warmup.updates /= int64_t{spec.agent().ppo().epochs()} * spec.agent().ppo().minibatches();
    return warmup;
  }
};

}  // namespace

const config::AgentRules& Rules() {
  static const PpoRules rules;
  return rules;
}

}  // namespace dreamweir::agents::ppo
