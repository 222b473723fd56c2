// Sampled rows as model-free agents read them: step t holds an observation, the action taken there,
// and what that action caused. An episode's last row has no action, and is masked. All tensors are
// [rows, sequences, ...], and nothing is read back from their device.
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::rl {

// `keep` is bool, shaped like the leading axes of `values`.
Tensor ZeroUnless(const Tensor& keep, const Tensor& values);

// The rows that a sequence needs, in order: the lead, the burn-in, the trained steps, and n more.
struct SequenceLayout {
  // For the previous action, and for the first stack's older frames.
  int64_t lead() const { return std::max<int64_t>(1, frame_stack - 1); }
  int64_t rows() const { return lead() + burn_in + length + n; }

  int64_t burn_in = 0;
  int64_t length = 1;
  int64_t n = 1;
  int64_t frame_stack = 1;
};

// A step's target is returns + discounts * value[bootstrap_rows].
struct NStepReturns {
  Tensor returns;
  Tensor done;            // done_n: the episode terminated within those steps.
  Tensor discounts;       // 0 if done, else gamma to the number of steps, which a time limit cuts.
  Tensor bootstrap_rows;  // int64, along the first axis of the rows given.
};

// For all rows but the last n.
NStepReturns ComputeNStepReturns(const Tensors& rows, int64_t n, double gamma);

// [rows - count + 1, sequences, count, ...]: for each row from the count-th on, the frames up to
// it, oldest first. Those from before its episode's start are zeros.
Tensor StackFrames(const Tensor& frames, const Tensor& is_first, int64_t count);

struct Transitions {
  // From the start on: burn_in + length + n rows. With a frame stack, observations are
  // [rows, sequences, frames, ...]. What came before an episode's start is zeros.
  Tensors rows;
  Tensors previous_actions;
  Tensor previous_reward;

  // For the trained steps. The targets' rows count from the first of those.
  Tensor valid;   // bool
  Tensor reward;  // Caused by the step's action, like `done`.
  Tensor done;
  NStepReturns targets;
};

Transitions ToTransitions(const Tensors& rows, const SequenceLayout& layout, double gamma);

// UNREAL's auxiliary task. Both are [rows, sequences, crop / cell, crop / cell].
struct PixelControl {
  Tensor rewards, returns;
};

// `frames` are bytes, [rows, sequences, height, width, channels], with at least 2 rows. A reward is
// the mean change of a cell of the centre crop. It is 0 for the step that ends an episode, and the
// final row, which has no successor, repeats the change before it. Returns have no bootstrap.
PixelControl ComputePixelControl(const Tensor& frames, const Tensor& is_last, int64_t crop,
                                 int64_t cell, double gamma,
                                 torch::ScalarType type = torch::kFloat32);

}  // namespace dreamweir::rl
