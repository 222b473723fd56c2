#pragma once

#include <absl/status/statusor.h>

#include <thread>

#include "common/agents/trainer.h"
#include "common/worker/worker.h"

namespace dreamweir::learner {

// Sends the episodes of replay.preload to the shards, after checking that all are valid. The
// agent's columns and states are zeros, except those that Policy::DeriveColumns gives. A `resumed`
// run sends them only if replay has lost them. Unless replay is durable, the returned thread sends
// them again to a shard that has been restarted.
absl::StatusOr<std::jthread> Preload(Worker& worker, const agents::Trainer& trainer, bool resumed);

}  // namespace dreamweir::learner
