// Helpers for testing a tiny DreamerV3 with several observations and every kind of action.
#pragma once

#include "common/agents/registry.h"
#include "common/agents/runtime/synthetic_batch.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {

// Returns spaces with images, vectors and every kind of action. The image sizes include one that
// repeated halving does not divide evenly.
inline Spaces RichSpaces() {
  return {.observations = {{"front", {DType::kUint8, {10, 14, 3}}},
                           {"depth", {DType::kUint8, {8, 8, 1}}},
                           {"joints", {DType::kFloat32, {2, 3}}},
                           {"lives", {DType::kInt64, {}}}},
          .actions = {{"gear", ActionSpace::Discrete(3)},
                      {"menu", ActionSpace::MultiDiscrete({2, 4})},
                      {"keys", ActionSpace::MultiBinary(3)},
                      {"turn", ActionSpace::Continuous({-2, 0}, {2, 1})}}};
}

inline agents::Batch RichBatch(const v1::ExperimentSpec& spec, uint64_t seed,
                               torch::Device device = torch::kCPU) {
  nn::Collective alone;
  return agents::SyntheticBatch(spec, RichSpaces(),
                                *agents::MakeTrainer(spec, RichSpaces(), device, alone),
                                spec.learners().batch_size(), seed, device);
}

// Runs one update from perturbed weights, which stand in for trained ones. Returns its metrics, and
// each weight's gradient as "gradient/NAME", on the CPU.
inline Tensors MetricsAndGradients(const v1::ExperimentSpec& spec,
                                   torch::Device device = torch::kCPU) {
  nn::Collective alone;
  const auto trainer = agents::MakeTrainer(spec, RichSpaces(), device, alone);
  Perturb(trainer->model_weights(), 0);
  // Uniform probabilities over bins that reach 5e8 would leave only rounding error to compare.
  for (const char* head : {"reward", "critic", "slow_critic"}) {
    const Tensor bias = trainer->model_weights().at(absl::StrCat(head, "/output/bias")).detach();
    bias.sub_(torch::linspace(-40, 40, bias.numel(), device).abs());
  }
  Tensors results = trainer
                        ->Update(RichBatch(spec, 0, device),
                                 nn::SeededNoise(0, 0, spec.learners().batch_size(), device))
                        .metrics;
  for (const auto& [name, weight] : trainer->model_weights()) {
    if (weight.requires_grad()) results["gradient/" + name] = weight.grad();
  }
  for (auto& [name, result] : results) result = result.cpu();
  return results;
}

// Compares a bfloat16 and a float32 result of MetricsAndGradients(). Rounding changes a few sampled
// values, so single gradients may differ widely; only their overall direction is compared.
inline void ExpectCloseInBfloat16(const Tensors& rounded, const Tensors& exact) {
  std::vector<Tensor> gradients[2];
  for (const auto& [name, expected] : exact) {
    EXPECT_EQ(rounded.at(name).scalar_type(), torch::kFloat32) << name;
    if (name.starts_with("loss/")) {
      EXPECT_TRUE(CloseEach(rounded.at(name), expected, 0.02)) << name;
    }
    if (!name.starts_with("gradient/")) continue;
    gradients[0].push_back(expected.flatten());
    gradients[1].push_back(rounded.at(name).flatten());
  }
  EXPECT_GT(torch::cosine_similarity(torch::cat(gradients[0]), torch::cat(gradients[1]), 0)
                .item<double>(),
            0.95);
  EXPECT_FALSE(rounded.at("loss/total").equal(exact.at("loss/total"))) << "nothing was rounded";
}

}  // namespace dreamweir::test
