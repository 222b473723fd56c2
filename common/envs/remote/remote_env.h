#pragma once

#include "common/envs/make_env.h"

namespace dreamweir::envs {

// A batch in a server: one that it starts, for gymnasium:ID, or the one at grpc://HOST:PORT. It
// checks all that comes back. After an error it is of no further use.
absl::StatusOr<std::unique_ptr<Env>> MakeRemoteEnv(const v1::EnvSpec& spec,
                                                   const BatchOptions& options);

}  // namespace dreamweir::envs
