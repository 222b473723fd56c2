#include "common/dreams/diffusion/model.h"

#include <algorithm>

namespace dreamweir::dreams::diffusion {
namespace {

bool IsMultiHot(const ActionSpace& space) {
  return !space.type.shape.empty() && !space.continuous() &&
         std::ranges::all_of(space.choices, [](int64_t count) { return count == 2; });
}

Tensor IdleAction(const Spaces& spaces) {
  std::vector<float> rows;
  for (const auto& [name, space] : spaces.actions) {
    rows.resize(rows.size() + (IsMultiHot(space) ? space.choices.size() : space.low.size()));
    if (IsMultiHot(space)) continue;
    for (const int64_t count : space.choices) {
      rows.push_back(1);
      rows.resize(rows.size() + count - 1);
    }
  }
  return torch::tensor(rows);
}

}  // namespace

History History::Then(const Tensor& frame) const {
  return {torch::cat({frames.slice(1, 1), frame.unsqueeze(1)}, 1), actions.roll(-1, 1)};
}

History History::WithAction(const Tensor& action) const {
  return {frames, torch::cat({actions.slice(1, 0, -1), action.unsqueeze(1)}, 1)};
}

Model::Model(const nn::Scope& scope, const v1::DiffusionSpec& spec, const Spaces& spaces)
    : spec(spec),
      image(column::Observation(spaces.observations.begin()->first)),
      codec(spaces, scope.device()),
      idle_action(IdleAction(spaces).to(scope.device())),
      denoiser(scope.Dotted() / kDenoiser / "inner_model", spec.denoiser(),
               {spaces.observations.begin()->second.shape[2], spec.context_frames(),
                idle_action.numel(), spec.noised_context()}) {
  const Shape& full = spaces.observations.begin()->second.shape;
  if (spec.has_upsampler()) {
    upsampler.emplace(scope.Dotted() / kUpsampler / "inner_model", spec.upsampler(),
                      Denoiser::Inputs{full[2], 2, 0, /*context_sigma=*/true});
  }
  if (spec.reward_end().enabled()) {
    reward_end.emplace(scope.Dotted() / kRewardEnd, spec.reward_end(),
                       Shape{full[0] / spec.upsampling(), full[1] / spec.upsampling(), full[2]},
                       idle_action.numel());
  }
}

Tensor Model::EncodeActions(const Tensors& rows) const {
  const Tensor vector = codec.Encode(rows).clamp(-1, 1);
  std::vector<Tensor> pieces;
  for (int64_t first = 0; const nn::ActionCodec::Part& part : codec.parts()) {
    const Tensor own = vector.narrow(-1, std::exchange(first, first + part.width), part.width);
    pieces.push_back(IsMultiHot(part.space) ? own.slice(-1, 1, part.width, 2) : own);
  }
  return nn::Join(pieces);
}

Tensor Model::SmallFrames(const Tensor& pixels) const {
  if (!upsampler) return nn::ToSigned(pixels);
  const int64_t size[] = {pixels.size(-3) / spec.upsampling(), pixels.size(-2) / spec.upsampling()};
  const Tensor small = torch::_upsample_bicubic2d_aa(
      nn::ChannelsFirst(pixels.flatten(0, -4).to(torch::kFloat32)), size, /*align_corners=*/false);
  return nn::ToSigned(nn::ChannelsLast(small).round().clamp(0, 255))
      .unflatten(0, pixels.sizes().slice(0, pixels.dim() - 3));
}

Context Model::UpsamplerContext(const Tensor& previous, const Tensor& small) const {
  const Tensor enlarged = torch::upsample_bicubic2d(
      nn::ChannelsFirst(small), previous.sizes().slice(1, 2), /*align_corners=*/false);
  return {torch::cat({previous, nn::ChannelsLast(enlarged)}, -1)};
}

History Model::Recall(const Tensor& frames, const Tensor& actions, const Tensor& is_first) const {
  const Tensor starts = (is_first != 0).cumsum(0).t();
  const Tensor is_older = (starts < starts.slice(1, -1)).unsqueeze(-1);
  return {frames.transpose(0, 1).masked_fill(is_older.unsqueeze(-1).unsqueeze(-1), 0),
          torch::where(is_older, idle_action, actions.transpose(0, 1))};
}

}  // namespace dreamweir::dreams::diffusion
