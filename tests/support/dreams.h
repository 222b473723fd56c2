// Helpers for testing dreams with a tiny diffusion world model.
#pragma once

#include "common/agents/runtime/synthetic_batch.h"
#include "common/config/experiment.h"
#include "common/config/loop_plan.h"
#include "common/dreams/dream.h"
#include "common/dreams/registry.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {

inline constexpr char kImage[] = "observation/image";
inline constexpr char kAction[] = "action/keys";

// Configures a tiny dream with every option on. Neither the network's levels nor the kernels' tiles
// divide its frame size evenly.
struct TinyDream {
  explicit TinyDream(std::vector<std::string> overrides = {}) {
    overrides.insert(overrides.begin(),
                     {"env.id=any", "agent.diamond={widths: [4], memory_size: 5}", R"(dream={
        learners: {batch_size: 4, sequence_length: 3},
        diffusion: {context_frames: 3, noised_context: true, upsampling: 2,
          denoiser: {network: {widths: [4, 16], depths: [1], condition: 6},
                     sampler: {steps: 2, context_noise: 0.01}, optimizer: {eps: 1e-2, warmup: 0, learning_rate: 1e-2}},
          upsampler: {network: {widths: [4], depths: [1], attention: [0], condition: 4}, sampler: {steps: 2}, optimizer: {eps: 1e-2}},
          reward_end: {network: {widths: [4, 4], depths: [1], condition: 4}, memory_size: 5, optimizer: {eps: 1e-2}}}})"});
    spec = Must(config::ResolveExperiment({}, overrides));
    loop = config::RealLoop(spec).spec;
  }

  std::unique_ptr<agents::Trainer> MakeTrainer(nn::Collective& ranks) const {
    auto trainer = dreams::MakeTrainer(loop, spaces, torch::kCPU, ranks);
    Perturb(trainer->model_weights(), 0);
    return trainer;
  }
  agents::Batch MakeBatch(uint64_t seed) {
    return agents::SyntheticBatch(loop, spaces, *MakeTrainer(alone), 4, seed);
  }
  std::unique_ptr<dreams::WorldModel> MakeModel(torch::Device device = torch::kCPU) {
    auto model = dreams::MakeWorldModel(spec, spaces, device);
    Must(model->Load(nn::ToArrays(MakeTrainer(alone)->model_weights())));
    return model;
  }
  // Returns a spawn of `frames` frames, in which every pixel of frame t is `shade` + t.
  Spawn MakeSpawn(int64_t frames, int shade) const {
    Arrays rows = BlankRows(spaces, frames);
    rows[kAction] = Array({DType::kInt64, {frames, 3}});
    for (int64_t t = 0; t < frames; ++t) {
      nn::View(rows.at(kImage))[t].fill_(shade + t);
      nn::View(rows.at(kAction))[t][t % 3] = 1;
    }
    return SpawnAt(rows, spaces, frames - 1, frames);
  }

  v1::ExperimentSpec spec, loop;
  Spaces spaces{{{"image", {DType::kUint8, {10, 14, 3}}}}, {{"keys", ActionSpace::MultiBinary(3)}}};
  nn::Collective alone;
};

inline Arrays NoKeys(int64_t count) { return {{kAction, Array({DType::kInt64, {count, 3}})}}; }

}  // namespace dreamweir::test
