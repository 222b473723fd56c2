#pragma once

#include <absl/status/statusor.h>

#include <thread>

#include "common/agents/trainer.h"
#include "common/worker/worker.h"

namespace dreamweir::learner {

// Sends the episodes of replay.preload to the shards, if all of them are sound. The agent's own
// columns and states are zeros. A run that is `resumed` does so only if replay has lost them.
// Unless replay is durable, the thread that is returned sends them again to a shard that has been
// restarted.
absl::StatusOr<std::jthread> Preload(Worker& worker, const agents::Trainer& trainer, bool resumed);

}  // namespace dreamweir::learner
