// Converts sampled rows to the form that model-free agents read: step t holds an observation, the
// action taken there, and what that action caused. An episode's last row has no action, and is
// masked. All tensors are [rows, sequences, ...], and nothing is read back from their device.
#pragma once

#include <cstdint>
#include <optional>

#include "common/nn/core/tensors.h"

namespace dreamweir::rl {

// Returns `values` with zeros where `keep` is false. `keep` is bool, and is shaped like the leading
// axes of `values`.
Tensor ZeroUnless(const Tensor& keep, const Tensor& values);

// Counts the rows that a sequence needs. In order, they are the lead, the burn-in, the `length`
// trained steps, and `n` more for n-step returns.
struct SequenceLayout {
  // The lead rows provide the previous action, and the older frames of the first frame stack.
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
  Tensor done;  // This is done_n: the episode terminated within the n steps.
  // The discount is 0 if done, else gamma^steps. A time limit can cut steps below n.
  Tensor discounts;
  Tensor bootstrap_rows;  // Holds int64 indices into the first axis of the given rows.
};

// Returns the n-step returns of all rows but the last `n`.
NStepReturns ComputeNStepReturns(const Tensors& rows, int64_t n, double gamma);

// Returns [rows - count + 1, sequences, count, ...]: for each row from the count-th on, the last
// `count` frames, oldest first. Frames from before the start of that row's episode are zeros.
Tensor StackFrames(const Tensor& frames, const Tensor& is_first, int64_t count);

struct Transitions {
  // These three cover the burn_in + length + n rows after the lead. With a frame stack,
  // observations are [rows, sequences, frames, ...]. Anything from before an episode's start is
  // zero.
  Tensors rows;
  Tensors previous_actions;
  Tensor previous_reward;

  // The remaining fields cover the trained steps. targets.bootstrap_rows counts from the first of
  // them.
  Tensor valid;   // This bool mask is false on an episode's last row.
  Tensor reward;  // The reward and `done` are those that the step's action caused.
  Tensor done;
  NStepReturns targets;  // These are computed only if ToTransitions() is given a gamma.
};

Transitions ToTransitions(const Tensors& rows, const SequenceLayout& layout,
                          std::optional<double> gamma);

// Holds the targets of UNREAL's pixel control task. Both are
// [rows, sequences, crop / cell, crop / cell].
struct PixelControl {
  Tensor rewards, returns;
};

// Computes pixel control targets from uint8 `frames`, [rows, sequences, height, width, channels]. A
// reward is the mean absolute change in one cell of the centre crop. It is 0 for the step that ends
// an episode, and the final row, which has no successor, repeats the reward before it. Returns do
// not bootstrap. Throws unless there are at least 2 rows and the crop is whole cells within the
// frame.
PixelControl ComputePixelControl(const Tensor& frames, const Tensor& is_last, int64_t crop,
                                 int64_t cell, double gamma,
                                 torch::ScalarType type = torch::kFloat32);

}  // namespace dreamweir::rl
