#pragma once

#include <optional>
#include <string>

#include "common/dreams/diffusion/denoiser.h"
#include "common/dreams/diffusion/reward_end.h"
#include "common/nn/distributions/action_codec.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::dreams::diffusion {

// The last few frames and the actions taken at them, [count, frames, ...], the oldest first.
struct History {
  // Drops the oldest, and adds `frame`, whose action is yet to be set.
  History Then(const Tensor& frame) const;
  History WithAction(const Tensor& action) const;
  Context AsContext() const { return {frames.movedim(1, 3).flatten(3), actions}; }

  Tensor frames, actions;
};

// DIAMOND's networks, under the names of its checkpoints.
class Model {
 public:
  // What the names of each network's parameters start with.
  static constexpr char kDenoiser[] = "denoiser", kUpsampler[] = "upsampler",
                        kRewardEnd[] = "rew_end_model";

  Model(const nn::Scope& scope, const v1::DiffusionSpec& spec, const Spaces& spaces);

  // From the action columns of `rows`, to the weights of the embeddings' rows: one-hot, but an
  // action of several yes-or-no choices has one row for each.
  Tensor EncodeActions(const Tensors& rows) const;

  // From bytes, [..., height, width, channels], to the denoiser's frames.
  Tensor SmallFrames(const Tensor& pixels) const;
  Context UpsamplerContext(const Tensor& previous, const Tensor& small) const;

  // Of the last of these rows, [frames, count, ...]. Before its episode's start, frames are zeros
  // and actions are the first of their space.
  History Recall(const Tensor& frames, const Tensor& actions, const Tensor& is_first) const;

  const v1::DiffusionSpec spec;
  const std::string image;  // Its column.
  const nn::ActionCodec codec;
  const Tensor idle_action;
  const Denoiser denoiser;
  std::optional<Denoiser> upsampler;
  std::optional<RewardEnd> reward_end;
};

}  // namespace dreamweir::dreams::diffusion
