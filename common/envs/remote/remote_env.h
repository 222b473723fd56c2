#pragma once

#include "common/envs/make_env.h"

namespace dreamweir::envs {

// Makes a batch of environments that runs in another process: a new Python child for gymnasium:ID,
// or the server at grpc://HOST:PORT. The batch validates every response, and cannot be used after
// an error.
absl::StatusOr<std::unique_ptr<Env>> MakeRemoteEnv(const v1::EnvSpec& spec,
                                                   const BatchOptions& options);

}  // namespace dreamweir::envs
