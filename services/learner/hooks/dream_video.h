#pragma once

#include "common/formats/weights.h"
#include "common/worker/worker.h"

namespace dreamweir::learner {

// Films the model's dream beside a rollout from real replay, on the CPU, into the run's videos/.
// Returns the error of the dreamed frames.
absl::StatusOr<double> FilmDream(Worker& worker, const Weights& weights,
                                 const std::stop_token& stop);

}  // namespace dreamweir::learner
