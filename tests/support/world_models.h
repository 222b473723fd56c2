// Helpers for testing tiny agents that have world models.
#pragma once

#include <absl/strings/str_cat.h>

#include "common/config/experiment.h"
#include "tests/support/dreamer.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {

inline constexpr const char* kWorldModels[] = {"v3_harmony", "v3_2023", "v2",       "v2_reinforce",
                                               "v1",         "planet",  "retrieval"};

// Returns the override that configures `name`, one of kWorldModels. The optimizers' eps is large,
// so that they do not amplify rounding errors into whole steps.
inline std::string SettingsOf(const std::string& name) {
  const std::string adam = "{learning_rate: 1e-2, eps: 1e-2}";
  const std::string model = absl::StrCat(
      "model: {width: 12, layers: 1, deter: 10, latents: 3, conv_depth: 2, conv_stages: 2, ",
      "free_nats: 0.01, optimizer: ", adam, "}");
  const std::string behaviour =
      absl::StrCat(model, ", behaviour: {layers: 1, imagination_horizon: 3, entropy_scale: 0.1, ",
                   "actor_optimizer: ", adam, ", critic_optimizer: ", adam, "}");
  const std::string v3 =
      "dreamer_v3: {size: xs, width: 12, deter: 16, latents: 3, classes: 5, bins: 21, conv_depth: "
      "4, "
      "conv_multipliers: [1, 2], imagination_horizon: 3, free_nats: 0.01, harmony: true, ";
  const std::map<std::string, std::string> settings = {
      {"v3_harmony", v3 + "optimizer: {learning_rate: 1e-2, eps: 1e-2, warmup: 0}}"},
      {"v3_2023", absl::StrCat(v3, "recipe: 2023, optimizers: {model: ", adam, ", actor: ", adam,
                               ", critic: ", adam, "}}")},
      {"v2", absl::StrCat("dreamer_v2: {", behaviour,
                          ", classes: 5, target_interval: 2, reinforce: 0.3, harmony: true}")},
      {"v2_reinforce",
       absl::StrCat("dreamer_v2: {", behaviour, ", classes: 5, target_interval: 2, reinforce: 1}")},
      {"v1", absl::StrCat("dreamer_v1: {", behaviour, "}")},
      {"planet", absl::StrCat("planet: {", model,
                              ", planner: {horizon: 2, iterations: 2, candidates: 5, elites: 2}}")},
      {"retrieval",
       absl::StrCat(
           "retrieval: {model: {latents: 5, conv_depth: 2, conv_stages: 2, capacity: 70, ",
           "kl_scale: 0.01, kl_warmup: 3, optimizer: {learning_rate: 1e-2, eps: 1e-4}}}")}};
  return absl::StrCat("agent={", settings.at(name), "}");
}

struct Subject {
  explicit Subject(const std::string& name, std::vector<std::string> overrides = {}) {
    overrides.insert(overrides.begin(),
                     {"env.id=any", SettingsOf(name),
                      "learners={batch_size: 4, sequence_length: 5, bucket_size: 4KiB}"});
    spec = Must(config::ResolveExperiment({}, overrides));
    if (name == "retrieval")
      std::erase_if(spaces.observations, [](const auto& one) { return one.first != "front"; });
  }

  std::unique_ptr<agents::Trainer> MakeTrainer(nn::Collective& ranks) const {
    return agents::MakeTrainer(spec, spaces, torch::kCPU, ranks);
  }
  agents::Batch MakeBatch(uint64_t seed) const {
    nn::Collective one;
    return agents::SyntheticBatch(spec, spaces, *MakeTrainer(one), 4, seed);
  }
  Tensors Update(agents::Trainer& trainer, uint64_t seed, const nn::Collective& ranks = {}) const {
    const int64_t count = 4 / ranks.size();
    return trainer
        .Update(ShareOf(MakeBatch(seed), ranks), nn::SeededNoise(seed, ranks.rank() * count, count))
        .metrics;
  }

  v1::ExperimentSpec spec;
  Spaces spaces = RichSpaces();
  nn::Collective alone;
};

}  // namespace dreamweir::test
