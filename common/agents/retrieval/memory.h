// A ring of latent rows, searched by matrix products. Nothing here reads back from the device.
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::agents::retrieval {

// Each [count, ...]. The successor of a transition is the entry after it.
struct Entries {
  Tensor mean, log_variance;
  Tensor action;               // Taken there, as numbers.
  Tensor reward, is_terminal;  // On arriving there.
  Tensor is_transition;        // Else it is only a successor, and is never found.
  Tensor is_end;               // No transition of the same episode follows.
};

// Each [queries, ...].
struct Query {
  Tensor mean;
  Tensor log_variance;  // With it, the distance is KL(stored || query), and else Euclidean.
  Tensor action;        // With it, only entries with that action count, if there are enough.
};

struct Neighbours {
  Tensor entries;    // [queries, k], nearest first.
  Tensor distances;  // Infinite where the memory had too few.
  Tensor filtered;   // [queries]: whether the action counted.
};

// Entries are numbered in the order of their insertion. The newest `capacity` remain.
class Memory {
 public:
  Memory(int64_t capacity, int64_t latents, int64_t action_width,
         const torch::TensorOptions& options);

  // At most `capacity` at a time. With a `condition`, only if that is true.
  void Insert(const Entries& entries, const Tensor& condition = {});
  // The results have the shape of `numbers` in front.
  Entries At(const Tensor& numbers) const;
  Neighbours Search(const Query& query, int64_t k) const;

  // Of all insertions.
  const Tensor& count() const { return count_; }
  // Live views of all that it holds.
  const Tensors& tensors() const { return tensors_; }

 private:
  // [queries, capacity]: in the order of the distances, and infinite for what is no transition.
  Tensor Scores(const Query& query) const;

  int64_t capacity_;
  Tensor count_;
  Tensors tensors_;
};

}  // namespace dreamweir::agents::retrieval
