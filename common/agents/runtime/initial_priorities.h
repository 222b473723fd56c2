#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "common/agents/policy.h"

namespace dreamweir::agents {

// Has a policy give each sequence its first priority, as soon as it has played all of its rows.
class InitialPriorityEstimator {
 public:
  struct Estimate {
    int64_t start;     // The sequences' row.
    Array priorities;  // float32, by environment.
  };

  // `policy` must outlive it.
  explicit InitialPriorityEstimator(const Policy& policy) : policy_(policy) {}

  // Takes the next row of each environment.
  std::optional<Estimate> Add(const Arrays& rows);

 private:
  const Policy& policy_;
  std::deque<Tensors> recent_;
  int64_t added_ = 0;
};

}  // namespace dreamweir::agents
