// Helpers for testing tiny model-free agents, each with all its options switched on.
#pragma once

#include <absl/strings/str_cat.h>

#include "common/config/experiment.h"
#include "tests/support/dreamer.h"

namespace dreamweir::test {

inline constexpr const char* kModelFreeAgents[] = {"r2d2",        "ppo", "impala", "option_critic",
                                                   "dual_policy", "a2c", "sac"};

struct TinyAgent {
  // An override that begins with a dot is relative to agent.NAME. The optimizer's eps is large, so
  // that it does not amplify rounding errors into whole steps.
  explicit TinyAgent(const std::string& name, const std::vector<std::string>& overrides = {}) {
    std::vector<std::string> all = {
        "env.id=CartPole-v1", "learners={batch_size: 8, sequence_length: 6, bucket_size: 4KiB}",
        ".network={width: 20, layers: 2, memory_size: 11, conv_depths: [3, 5], frame_stack: 3}",
        ".pixel_control={enabled: true, cell: 2, crop: 6}",
        ".optimizer={learning_rate: 1e-2, eps: 1e-2, anneal_updates: 10}"};
    if (name == "ppo") all.emplace_back("agent.ppo={epochs: 2, minibatches: 2}");
    if (name == "sac") {
      all[2] = ".network={width: 20, layers: 2, conv_depths: [3, 5], frame_stack: 3}";
      all[3] = "agent.sac={bins: 21, blocks: 2, optimizer: {anneal_to: 0}}";
      spaces.actions = {*spaces.actions.find("turn")};
    }
    if (name == "r2d2") {
      all.emplace_back(
          "agent.r2d2={burn_in: 2, n_steps: 3, state_interval: 2, target_interval: 2}");
      spaces.actions.erase("turn");
    }
    all.insert(all.end(), overrides.begin(), overrides.end());
    for (std::string& one : all) one = one[0] == '.' ? absl::StrCat("agent.", name, one) : one;
    spec = Must(config::ResolveExperiment({}, all));
  }

  std::unique_ptr<agents::Policy> MakePolicy() const { return agents::MakePolicy(spec, spaces); }
  std::unique_ptr<agents::Trainer> MakeTrainer(torch::Device device = torch::kCPU) {
    return agents::MakeTrainer(spec, spaces, device, alone);
  }
  agents::Batch MakeBatch(uint64_t seed, torch::Device device = torch::kCPU) const {
    nn::Collective one;
    return agents::SyntheticBatch(spec, spaces, *agents::MakeTrainer(spec, spaces, device, one),
                                  spec.learners().batch_size(), seed, device);
  }
  nn::SeededNoise Noise(uint64_t seed = 0) const { return {seed, 0, spec.learners().batch_size()}; }

  v1::ExperimentSpec spec;
  Spaces spaces = RichSpaces();
  nn::Collective alone;
};

}  // namespace dreamweir::test
