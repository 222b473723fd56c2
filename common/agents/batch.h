#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// One rank's share of the sequences of an update.
struct Batch {
  Tensors rows;    // [rows, sequences, ...]
  Tensors states;  // Stored with each start, [sequences, ...].
  // Only from prioritized replay: what each sequence's loss is multiplied by, [sequences].
  Tensor importance;
  // This is false for a row that must carry no loss, although it advances the agent's state: a
  // dream's context, or a stale row. It is bool, [rows, sequences], or undefined if all rows count.
  Tensor loss_mask;
};

}  // namespace dreamweir::agents
