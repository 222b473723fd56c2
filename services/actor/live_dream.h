#pragma once

#include <memory>

#include "common/nn/core/tensors.h"
#include "common/worker/worker.h"

namespace dreamweir::actor {

// Returns the experiment's dream as an environment that always uses the model's newest weights. Its
// episodes start from dream.spawn or from real replay. The call waits for the first weights.
// `worker` must outlive the result.
absl::StatusOr<std::unique_ptr<envs::Env>> MakeLiveDream(Worker& worker, torch::Device device);

}  // namespace dreamweir::actor
