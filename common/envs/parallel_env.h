#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "common/envs/env.h"

namespace dreamweir::envs {

// Joins `count` batches into one, in which they all step at the same time. Each part must step
// elsewhere after Env::BeginStep(). The parts are made, reset and closed on a thread each. Fails if
// their spaces differ.
absl::StatusOr<std::unique_ptr<Env>> MakeParallelEnv(
    int64_t count, absl::FunctionRef<absl::StatusOr<std::unique_ptr<Env>>(int64_t)> make_part);

}  // namespace dreamweir::envs
