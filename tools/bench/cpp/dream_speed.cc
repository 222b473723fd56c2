#include "tools/bench/cpp/dream_speed.h"

#include "common/agents/runtime/env_loop.h"
#include "common/agents/runtime/random_policy.h"
#include "common/base/status.h"
#include "common/dreams/dream.h"
#include "common/dreams/registry.h"
#include "common/nn/core/device.h"
#include "common/nn/core/parameters.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::bench {
namespace {

// A new model has layers of zeros.
Tensors RandomWeights(v1::ExperimentSpec spec, const Spaces& spaces) {
  spec.mutable_dream()->set_frozen(true);
  nn::Collective alone;
  Tensors weights =
      nn::Clone(dreams::MakeTrainer(spec, spaces, torch::kCPU, alone)->model_weights());
  for (const auto& [name, weight] : weights) {
    if (weight.is_floating_point()) weight.add_(torch::randn_like(weight), 0.01);
  }
  return weights;
}

Spawn RandomSpawn(const Spaces& spaces, int64_t frames) {
  Arrays stream = BlankRows(spaces, frames);
  for (const auto& [name, type] : spaces.observations)
    nn::View(stream.at(column::Observation(name))).random_(0, 256);
  for (const auto& [name, space] : spaces.actions)
    stream[column::Action(name)] = Array(space.type.Times(frames));
  return SpawnAt(stream, spaces, frames - 1, frames);
}

}  // namespace

absl::StatusOr<DreamSpeed> MeasureDream(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                        int threads, absl::Duration duration,
                                        const std::stop_token& stop) {
  if (!spec.has_dream()) return InvalidArgument("bench dream needs an experiment with a dream");
  const v1::LearnersSpec& learners = spec.dream().learners();
  nn::PrepareForCompute(threads, learners.fused());
  DW_ASSIGN_OR_RETURN(const nn::DeviceChoice choice,
                      nn::TakeDevice("dream.actors.device", spec.dream().actors().device(), {}));
  const Tensors weights = RandomWeights(spec, spaces);
  const auto model = dreams::MakeWorldModel(spec, spaces, choice.device);
  DW_RETURN_IF_ERROR(model->Load(nn::ToArrays(weights)));

  const bool graphs = choice.device.is_cuda() && learners.graphs();
  const auto recorder = graphs ? nn::gpu::MakeGraphRecorder() : nullptr;
  dreams::Dream dream(*model, spaces,
                      dreams::InTurn({RandomSpawn(spaces, model->context_frames())}),
                      {spec.dream().actors().envs(), spec.dream().horizon()});
  if (graphs) DW_RETURN_IF_ERROR(dream.Capture(*recorder));
  const agents::RandomPolicy policy(spaces);
  agents::EnvLoop env_loop(dream, policy, agents::ActingMode::kCollect, 0);

  // Steps that only show a spawn's frames count towards the next one that is dreamed.
  absl::Status status;
  const auto step = [&] {
    for (const int64_t before = dream.frames(); status.ok() && dream.frames() == before;)
      status = env_loop.Step().status();
  };
  step();
  const int64_t warm_frames = dream.frames();
  DW_ASSIGN_OR_RETURN(const Timing timing, Time(step, duration, stop));
  DW_RETURN_IF_ERROR(status);
  const double frames =
      static_cast<double>(dream.frames() - warm_frames) / static_cast<double>(timing.calls);
  const bool bfloat16 = nn::UsesBfloat16(learners.precision(), choice.device);
  const nn::fused::Path path =
      bfloat16 || choice.device.is_cuda() ? nn::fused::Path::kPlain : nn::fused::CurrentPath();
  return DreamSpeed{frames / timing.seconds, timing, nn::CountElements(weights), choice.description,
                    absl::StrCat(bfloat16 ? "bfloat16, " : "float32, ", nn::fused::PathName(path),
                                 " kernels", graphs ? ", graphs" : "")};
}

}  // namespace dreamweir::bench
