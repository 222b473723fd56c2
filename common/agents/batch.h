#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// Holds one rank's share of the sequences of an update.
struct Batch {
  Tensors rows;    // Each column is [rows, sequences, ...].
  Tensors states;  // Replay stored these with each sequence's start, [sequences, ...].
  // Each sequence's loss is multiplied by this, [sequences]. Only prioritized replay defines it.
  Tensor importance;
  // This is false for a row that must carry no loss, although it advances the agent's state: a
  // dream's context, or a stale row. It is bool, [rows, sequences], or undefined if all rows count.
  Tensor loss_mask;
};

}  // namespace dreamweir::agents
