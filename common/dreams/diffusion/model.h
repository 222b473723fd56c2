#pragma once

#include <optional>
#include <string>

#include "common/dreams/diffusion/denoiser.h"
#include "common/dreams/diffusion/reward_end.h"
#include "common/nn/distributions/action_codec.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::dreams::diffusion {

// Holds the last few frames and the actions taken at them, [count, frames, ...], oldest first.
struct History {
  // Returns the history with its oldest frame dropped and `frame` appended. WithAction() must then
  // set the new frame's action.
  History Then(const Tensor& frame) const;
  History WithAction(const Tensor& action) const;
  Context AsContext() const { return {frames.movedim(1, 3).flatten(3), actions}; }

  Tensor frames, actions;
};

// Holds DIAMOND's networks, with the parameter names of its checkpoints.
class Model {
 public:
  // These prefix the names of each network's parameters.
  static constexpr char kDenoiser[] = "denoiser", kUpsampler[] = "upsampler",
                        kRewardEnd[] = "rew_end_model";

  Model(const nn::Scope& scope, const v1::DiffusionSpec& spec, const Spaces& spaces);

  // Encodes the action columns of `rows` as weights for the rows of an action embedding. Discrete
  // actions are one-hot, except that an action of several binary choices has one entry for each
  // choice.
  Tensor EncodeActions(const Tensors& rows) const;

  // Converts uint8 images, [..., height, width, channels], to the denoiser's frames: scaled to
  // [-1, 1], and downsampled if there is an upsampler.
  Tensor SmallFrames(const Tensor& pixels) const;
  Context UpsamplerContext(const Tensor& previous, const Tensor& small) const;

  // Returns the History at the last of these rows, which are [frames, count, ...]. Rows from before
  // that row's episode become zero frames with `idle_action`.
  History Recall(const Tensor& frames, const Tensor& actions, const Tensor& is_first) const;

  const v1::DiffusionSpec spec;
  const std::string image;  // Names the image's column.
  const nn::ActionCodec codec;
  // Holds the first choice of each discrete action, and 0 for each continuous one.
  const Tensor idle_action;
  const Denoiser denoiser;
  std::optional<Denoiser> upsampler;
  std::optional<RewardEnd> reward_end;
};

}  // namespace dreamweir::dreams::diffusion
