#pragma once

#include <memory>

#include "common/nn/core/device.h"
#include "common/nn/distributed/collective.h"
#include "common/worker/worker.h"

namespace dreamweir::learner {

// Joins the experiment's other learner ranks, which meet in the coordinator's key-value store.
absl::StatusOr<std::unique_ptr<nn::Collective>> JoinRanks(Worker& worker,
                                                          const nn::DeviceChoice& choice);

}  // namespace dreamweir::learner
