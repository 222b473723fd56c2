#pragma once

#include <prometheus/counter.h>

#include <cstdint>

#include "common/base/waiting.h"
#include "common/data/array.h"

namespace dreamweir::learner {

// Finds and counts the rows that were acted on with weights too old for an agent.
class StaleRows {
 public:
  // Sequences have `lead` rows before those that are trained on, and one after. `updates` have been
  // made before the first batch. `counter` must outlive it.
  StaleRows(int64_t max_lag, int64_t lead, int64_t updates, prometheus::Counter& counter)
      : max_lag_(max_lag), lead_(lead), updates_(updates), counter_(counter) {}

  // Returns bytes, [sequences, rows], that are 1 for the stale rows of the next update's batch.
  // Returns nothing if all of its trained rows are stale, so that another batch must replace it.
  std::optional<Array> Mark(const Array& weight_versions);

  // Returns the share of a batch's trained rows that are stale and have an action.
  double ShareOf(const Array& is_stale, const Array& is_last) const;

 private:
  void Count(int64_t stale, int64_t rows);

  int64_t max_lag_, lead_, updates_;
  prometheus::Counter& counter_;
  // These count the rows since the last check of whether to warn.
  int64_t stale_ = 0;
  int64_t rows_ = 0;
  Every look_{absl::Seconds(30)};
};

}  // namespace dreamweir::learner
