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
// If the environment has an action mask, this input holds ActionCodec::Legal().
inline constexpr char kLegal[] = "legal";

// Returns kLegal for the first `steps` of `inputs`, or an undefined tensor if they have none.
inline Tensor LegalActions(const Tensors& inputs, int64_t steps) {
  return inputs.contains(kLegal) ? inputs.at(kLegal).narrow(0, 0, steps) : Tensor();
}

// Builds a network's inputs, in the same way for an actor and for a learner.
class InputFormat {
 public:
  InputFormat(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);

  const nn::ActionCodec& codec() const { return codec_; }
  const Scaling& scaling() const { return scaling_; }
  // Returns the spaces with the observations as they are in the inputs, after frame stacking.
  const Spaces& spaces() const { return stacked_; }
  // Returns the width of kPrevious, or 0 if there is no such column.
  int64_t previous_width() const { return has_previous_ ? codec_.width() + 1 : 0; }
  int64_t frame_stack() const { return frame_stack_; }

  // Returns a learner's inputs. scaling() must have normalized the observations of `transitions`.
  Tensors FromSequences(const rl::Transitions& transitions) const;

  // Returns a new history for `count` environments. In it, an actor keeps what a learner reads from
  // earlier rows.
  Tensors EmptyHistory(int64_t count) const;
  // Returns the inputs for one step, with T = 1, from the environment's unscaled rows. Adds the
  // step's observations to `history`.
  Tensors FromStep(const Tensors& raw_rows, Tensors& history) const;
  void RememberAction(const Tensors& action_columns, Tensors& history) const;

 private:
  // Reshapes [T, B, frames, ...] to the stacked type that spaces() has.
  Tensor JoinFrames(const std::string& name, const Tensor& frames) const;

  nn::ActionCodec codec_;
  Scaling scaling_;
  Spaces single_, stacked_;
  int64_t frame_stack_;
  bool has_previous_;
  torch::Device device_;
};

// Returns each column's steps in [begin, end).
Tensors SliceSteps(Tensors columns, int64_t begin, std::optional<int64_t> end = std::nullopt);

}  // namespace dreamweir::agents::model_free
