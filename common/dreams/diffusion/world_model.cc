#include "common/dreams/diffusion/world_model.h"

#include <absl/strings/str_cat.h>

#include "common/agents/weight_seed.h"
#include "common/dreams/diffusion/model.h"
#include "common/dreams/diffusion/sampler.h"
#include "common/nn/core/device.h"
#include "common/nn/kernels/cpu/images/image_engine.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::dreams::diffusion {
namespace {

// The state holds a History, the last frame at full size, and the reward model's LSTM state.
constexpr char kFrames[] = "state/frames", kActions[] = "state/actions";
constexpr char kFullFrame[] = "state/full_frame", kMemory[] = "state/memory";

Tensor ToBytes(const Tensor& images) {
  return images.clamp(-1, 1).add_(1).mul_(127.5).round_().to(torch::kUInt8);
}

// Returns the last `frames` rows of each spawn, [frames, count, ...]. A shorter spawn is padded
// with zeros in front. is_first marks the first row that is taken from each.
Tensors Stack(std::span<const Spawn> spawns, int64_t frames, torch::Device device) {
  Arrays stacked;
  const int64_t count = std::ssize(spawns);
  Array& is_first = stacked[column::kIsFirst] = Array({DType::kUint8, {count, frames}});
  for (int64_t i = 0; i < count; ++i) {
    const int64_t known = std::min(frames, spawns[i].frames());
    for (const auto& [name, rows] : spawns[i].rows) {
      if (name == column::kIsFirst) continue;
      const ArrayType row = rows.type().Row();
      if (!stacked.contains(name)) stacked[name] = Array(row.Times(frames).Times(count));
      std::ranges::copy_backward(rows.values<char>().last(known * row.bytes()),
                                 stacked.at(name).row<char>(i).end());
    }
    is_first.row<uint8_t>(i)[frames - known] = 1;
  }
  Tensors tensors = nn::ToTensors(stacked, device);
  for (auto& [name, tensor] : tensors) tensor = tensor.transpose(0, 1);
  return tensors;
}

class DiffusionModel final : public WorldModel {
 public:
  DiffusionModel(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device)
      : device_(device),
        bfloat16_(nn::UsesBfloat16(spec.dream().learners().precision(), device)),
        model_(nn::Scope(weights_, agents::WeightSeed(spec), device, bfloat16_),
               spec.dream().diffusion(), spaces) {
    for (const auto& [name, weight] : weights_) weight.requires_grad_(false);
  }

  int64_t context_frames() const override { return model_.spec.context_frames(); }
  torch::Device device() const override { return device_; }

  absl::Status Load(const Arrays& weights) override {
    fast_.ForgetWeights();
    return nn::LoadWhole(weights, weights_);
  }

  Tensors Begin(std::span<const Spawn> spawns) override {
    const Tensors rows = Stack(spawns, context_frames(), device_);
    const Tensor& pixels = rows.at(model_.image);
    const Tensor frames = rows.contains(kSmallFrame) ? nn::ToSigned(rows.at(kSmallFrame))
                                                     : model_.SmallFrames(pixels);
    const Tensor actions = model_.EncodeActions(rows);
    const Tensor is_first = rows.at(column::kIsFirst) != 0;
    const History history = model_.Recall(frames, actions, is_first);
    Tensors state = {{kFrames, history.frames}, {kActions, history.actions}};
    if (model_.upsampler) state[kFullFrame] = nn::ToSigned(pixels[-1]);
    if (!model_.reward_end) return state;

    Tensor& memory = state[kMemory] =
        torch::zeros({std::ssize(spawns), model_.reward_end->state_size()}, device_);
    if (context_frames() == 1) return state;
    memory = (*model_.reward_end)(engine(), frames, actions.slice(0, 0, -1),
                                  is_first.slice(0, 0, -1), memory)
                 .states[-1]
                 .masked_fill(is_first[-1].unsqueeze(-1), 0);
    return state;
  }

  Tensors Step(const Tensors& inputs, const nn::Noise& noise, bool details) override {
    const Tensor action = model_.EncodeActions(inputs);
    const History history = History{inputs.at(kFrames), inputs.at(kActions)}.WithAction(action);
    const Tensor previous = history.frames.select(1, -1);
    Tensors out;
    const auto sample = [&](const Denoiser& denoiser, const Context& context, const Tensor& like,
                            const std::string& name, std::string_view detail) {
      const std::vector<Tensor> trajectory = Sample(denoiser, engine(), context, like, noise, name);
      if (details) out[absl::StrCat(kDetail, detail)] = ToBytes(torch::stack(trajectory, 1));
      return trajectory.back();
    };
    Tensor frame = sample(model_.denoiser, history.AsContext(), previous, "denoiser", "trajectory");
    const History next = history.Then(frame);
    out.insert({{kFrames, next.frames}, {kActions, next.actions}});

    if (model_.reward_end) {
      const RewardEnd::Prediction predicted = (*model_.reward_end)(
          engine(), torch::stack({previous, frame}), action.unsqueeze(0),
          torch::zeros({1, action.size(0)}, action.options().dtype(torch::kBool)),
          inputs.at(kMemory));
      out[kMemory] = predicted.states[0];
      out[column::kReward] = model_.reward_end->Reward(predicted.reward_logits[0], noise);
      out[column::kIsTerminal] =
          SampleClass(predicted.end_logits[0], noise, "end").to(torch::kUInt8);
    }
    if (model_.upsampler) {
      if (details) out[absl::StrCat(kDetail, kSmallFrame)] = ToBytes(frame);
      const Tensor& full = inputs.at(kFullFrame);
      frame = out[kFullFrame] = sample(*model_.upsampler, model_.UpsamplerContext(full, frame),
                                       full, "upsampler", "upsampler_trajectory");
    }
    out[model_.image] = ToBytes(frame);
    return out;
  }

 private:
  nn::ImageEngine& engine() {
    return !bfloat16_ && nn::fused::Handles(model_.idle_action) ? fast_ : plain_;
  }

  torch::Device device_;
  bool bfloat16_;
  Tensors weights_;
  const Model model_;
  nn::ImageEngine plain_;
  nn::fused::FastImageEngine fast_;
};

}  // namespace

std::unique_ptr<WorldModel> MakeWorldModel(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                           torch::Device device) {
  return std::make_unique<DiffusionModel>(spec, spaces, device);
}

}  // namespace dreamweir::dreams::diffusion
