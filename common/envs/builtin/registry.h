// Makes a batch of `count` instances of the built-in environment that env.id names. An error's
// message begins with the setting at fault.
#pragma once

#include <memory>

#include "common/envs/env.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::envs {

absl::StatusOr<std::unique_ptr<Env>> MakeBuiltInEnv(const v1::EnvSpec& spec, int64_t count,
                                                    uint64_t seed);

absl::StatusOr<Spaces> SpacesOf(const v1::EnvSpec& spec);

// Validates an experiment against its built-in environment's spaces. It is a config::ExtraCheck.
absl::Status CheckWithBuiltInEnv(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::envs
