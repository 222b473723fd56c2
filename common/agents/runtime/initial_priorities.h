#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "common/agents/policy.h"

namespace dreamweir::agents {

// Asks a policy for each sequence's initial priority, as soon as all of its rows are collected.
class InitialPriorityEstimator {
 public:
  struct Estimate {
    int64_t start;     // The sequences start at this row, counted from the first one added.
    Array priorities;  // This has one float32 for each environment.
  };

  // `policy` must outlive it.
  explicit InitialPriorityEstimator(const Policy& policy) : policy_(policy) {}

  // Takes the next row of each environment. Returns an estimate if that completes a sequence.
  std::optional<Estimate> Add(const Arrays& rows);

 private:
  const Policy& policy_;
  std::deque<Tensors> recent_;
  int64_t added_ = 0;
};

}  // namespace dreamweir::agents
