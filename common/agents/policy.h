#pragma once

#include <cstdint>
#include <memory>

#include "common/agents/batch.h"
#include "common/nn/core/noise.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// Actors use kCollect, which includes the agent's exploration. The other two are for evaluation.
enum class ActingMode { kCollect, kSample, kGreedy };

// Locates a batch of environments among all that an experiment collects from.
struct EnvSlice {
  int64_t count;
  int64_t first = 0;
  int64_t total = count;
};

// Acts as a Policy does, but on arrays and without LibTorch, whose overhead is most of a small
// network's time. It reads that policy's live weights. Not thread-safe.
class FusedPolicy {
 public:
  virtual ~FusedPolicy() = default;

  // Returns what Policy::Act() would as its columns, and advances `state` in place. There is no
  // state to store, and no row may be of a dream's context.
  virtual Arrays Act(const Arrays& rows, const Tensors& state, ActingMode mode,
                     const nn::SeededNoise& noise) = 0;
};

// Chooses an agent's actions for a batch of environments. It keeps no state between calls.
class Policy {
 public:
  struct Decision {
    Tensors columns;       // These are the actions, and whatever else the agent adds to the row.
    Tensors state;         // The caller passes this to the next call.
    Tensors stored_state;  // Replay keeps this beside the row.
  };

  virtual ~Policy() = default;

  virtual Tensors InitialState(EnvSlice slice) const = 0;

  // Chooses an action for each of `rows`, the environments' columns, [count, ...]. It ignores the
  // state of a row that begins an episode. A row of a dream's context keeps the action that it
  // comes with.
  // If the rows have an action mask, the action must be legal.
  virtual Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
                       const nn::Noise& noise) const = 0;

  // Returns this policy's fused twin, which must not outlive it, or null if it has none.
  virtual std::unique_ptr<FusedPolicy> Fuse() const { return nullptr; }

  // Returns false if Act() has shapes that depend on values, and so cannot be a CUDA graph.
  virtual bool can_be_captured() const { return true; }

  // Returns the number of rows from one stored state to the next. Sequences start only at those.
  virtual int64_t state_interval() const { return 1; }

  // Returns how many consecutive rows InitialPriorities() needs to score a new sequence, or 0 if
  // this policy gives no priorities.
  virtual int64_t initial_priority_window() const { return 0; }
  // Returns a priority for each of `sequences`, which are on the CPU and have only scalar columns.
  virtual Tensor InitialPriorities(const Batch& /*sequences*/) const { return {}; }

  // Returns the agent's columns that can be computed from the environment's alone, for a whole
  // `episode` that this policy did not play. The columns of both are [rows, ...].
  virtual Tensors DeriveColumns(const Tensors& /*episode*/) const { return {}; }

  // Returns live views of the weights, under the same names as the trainer's.
  virtual const Tensors& weights() const = 0;
  torch::Device device() const {
    return weights().empty() ? torch::kCPU : weights().begin()->second.device();
  }
};

}  // namespace dreamweir::agents
