#pragma once

#include <memory>

#include "common/nn/core/tensors.h"
#include "common/worker/worker.h"

namespace dreamweir::actor {

// The experiment's dream, always with the newest weights of its model, and spawned from dream.spawn
// or from real replay. Waits for the first weights. `worker` must outlive it.
absl::StatusOr<std::unique_ptr<envs::Env>> MakeLiveDream(Worker& worker, torch::Device device);

}  // namespace dreamweir::actor
