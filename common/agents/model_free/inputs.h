#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/agents/model_free/scaling.h"
#include "common/nn/distributions/action_codec.h"
#include "common/rl/transitions.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::model_free {

// A network's inputs are columns shaped [T, B, ...]: the observations, with their frames stacked,
// is_first, and this one, which holds the encoded previous action and symlog(previous reward).
inline constexpr char kPrevious[] = "previous";

// Makes those, alike for an actor and for a learner.
class InputFormat {
 public:
  InputFormat(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);

  const nn::ActionCodec& codec() const { return codec_; }
  const Scaling& scaling() const { return scaling_; }
  // With the observations as they are in the inputs.
  const Spaces& spaces() const { return stacked_; }
  // Of kPrevious; 0 if there is no such column.
  int64_t previous_width() const { return has_previous_ ? codec_.width() + 1 : 0; }
  int64_t frame_stack() const { return frame_stack_; }

  // `transitions` are of rows whose observations scaling() has normalized.
  Tensors FromSequences(const rl::Transitions& transitions) const;

  // An actor keeps a history of what a learner reads from earlier rows.
  Tensors EmptyHistory(int64_t count) const;
  // The inputs for one step, with T = 1, from the environment's own rows. Adds its observations to
  // `history`.
  Tensors FromStep(const Tensors& raw_rows, Tensors& history) const;
  void RememberAction(const Tensors& action_columns, Tensors& history) const;

 private:
  // From [T, B, frames, ...] to the type that spaces() has.
  Tensor JoinFrames(const std::string& name, const Tensor& frames) const;

  nn::ActionCodec codec_;
  Scaling scaling_;
  Spaces single_, stacked_;
  int64_t frame_stack_;
  bool has_previous_;
  torch::Device device_;
};

// Each column's steps from `begin` to before `end`.
Tensors SliceSteps(Tensors columns, int64_t begin, std::optional<int64_t> end = std::nullopt);

}  // namespace dreamweir::agents::model_free
