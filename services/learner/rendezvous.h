#pragma once

#include <memory>

#include "common/worker/worker.h"
#include "common/nn/distributed/collective.h"
#include "common/nn/core/device.h"

namespace dreamweir::learner {

// Joins the experiment's other learner ranks, which meet in the coordinator's key-value store.
absl::StatusOr<std::unique_ptr<nn::Collective>> JoinRanks(clients::Worker& worker,
                                                          const nn::DeviceChoice& choice);

}  // namespace dreamweir::learner
