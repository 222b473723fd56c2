// Makes the environment that an experiment names. An error's message begins with the key at fault.
#pragma once

#include <memory>

#include "common/envs/env.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::envs {

absl::StatusOr<std::unique_ptr<Env>> MakeBuiltInEnv(const v1::EnvSpec& spec, int64_t count,
                                                    uint64_t seed);

absl::StatusOr<Spaces> SpacesOf(const v1::EnvSpec& spec);

// The checks on an experiment that need its environment: a config::ExtraCheck.
absl::Status CheckWithBuiltInEnv(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::envs
