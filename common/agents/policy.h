#pragma once

#include <cstdint>

#include "common/agents/batch.h"
#include "common/nn/core/noise.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// Actors collect, with whatever exploration the agent has. The other two are for evaluation.
enum class ActingMode { kCollect, kSample, kGreedy };

// A batch of environments, among all that an experiment collects from.
struct EnvSlice {
  int64_t count;
  int64_t first = 0;
  int64_t total = count;
};

// The acting half of an agent, for a batch of environments. It keeps nothing between calls.
class Policy {
 public:
  struct Decision {
    Tensors columns;       // The actions, and whatever else the agent adds to the row.
    Tensors state;         // To pass to the next call.
    Tensors stored_state;  // What replay keeps beside the row.
  };

  virtual ~Policy() = default;

  virtual Tensors InitialState(EnvSlice slice) const = 0;

  // `rows` are the environments' columns, [count, ...]. Where one is the first of an episode, its
  // state is disregarded. Where one is a dream's context, the action is the one that it comes with.
  virtual Decision Act(const Tensors& rows, const Tensors& state, ActingMode mode,
                       const nn::Noise& noise) const = 0;

  // Replay keeps the stored state of every so many rows, and starts sequences only there.
  virtual int64_t state_interval() const { return 1; }

  // Returns how many consecutive rows InitialPriorities() needs to score a new sequence, or 0 if
  // this policy gives no priorities.
  virtual int64_t initial_priority_window() const { return 0; }
  // Returns a priority for each of `sequences`, which are on the CPU and have only the columns of
  // single numbers.
  virtual Tensor InitialPriorities(const Batch& /*sequences*/) const { return {}; }

  // Those of the agent's columns that follow from the environment's alone, for the rows of a whole
  // `episode` that it did not play. Both are [rows, ...].
  virtual Tensors DeriveColumns(const Tensors& /*episode*/) const { return {}; }

  // Live views, named as the trainer's.
  virtual const Tensors& weights() const = 0;
  torch::Device device() const {
    return weights().empty() ? torch::kCPU : weights().begin()->second.device();
  }
};

}  // namespace dreamweir::agents
