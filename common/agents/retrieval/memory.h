// A ring buffer of latent states, with nearest-neighbour search by matrix products. Nothing here
// reads values back from the device.
#pragma once

#include <cstdint>

#include "common/nn/core/tensors.h"

namespace dreamweir::agents::retrieval {

// Holds a batch of entries, each tensor [count, ...]. A transition's successor is the next entry.
struct Entries {
  Tensor mean, log_variance;
  Tensor action;               // The action taken at this entry, as in Model::ToNumbers().
  Tensor reward, is_terminal;  // These were observed on arriving at this entry.
  Tensor is_transition;        // If 0, the entry is only a successor, and no search finds it.
  Tensor is_end;               // If 1, no transition of the same episode follows.
};

// Holds a batch of queries, each tensor [queries, ...].
struct Query {
  Tensor mean;
  Tensor log_variance;  // If defined, the distance is KL(stored || query) and not Euclidean.
  Tensor action;  // If defined, only entries with this action match, provided k of them exist.
};

struct Neighbours {
  Tensor entries;    // Holds entry numbers, [queries, k], nearest first.
  Tensor distances;  // A distance is infinite where the memory had too few entries.
  Tensor filtered;   // Says for each query whether its action restricted the search.
};

// Keeps the newest `capacity` entries. Entries are numbered in the order of their insertion.
class Memory {
 public:
  Memory(int64_t capacity, int64_t latents, int64_t action_width,
         const torch::TensorOptions& options);

  // Appends `entries`, and throws if they are more than `capacity`. If `condition`, a boolean
  // scalar, is defined and false, nothing changes.
  void Insert(const Entries& entries, const Tensor& condition = {});
  // Returns the entries with these numbers. Each tensor's leading axes have the shape of `numbers`.
  Entries At(const Tensor& numbers) const;
  Neighbours Search(const Query& query, int64_t k) const;

  // Returns how many entries have ever been inserted, including those since overwritten.
  const Tensor& count() const { return count_; }
  // Returns all of the memory's tensors, as views of the live state.
  const Tensors& tensors() const { return tensors_; }

 private:
  // Returns [queries, capacity] scores that rank the entries as their distances do. An entry that
  // is not a transition scores infinity.
  Tensor Scores(const Query& query) const;

  int64_t capacity_;
  Tensor count_;
  Tensors tensors_;
};

}  // namespace dreamweir::agents::retrieval
