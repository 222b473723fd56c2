// Makes any environment that env.id can name.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <stop_token>

#include "common/config/experiment.h"
#include "common/config/resources/memory.h"
#include "common/envs/env.h"

namespace dreamweir::envs {

inline constexpr std::string_view kGymnasium = "gymnasium:";
inline constexpr std::string_view kRemote = "grpc://";

inline bool IsBuiltIn(const v1::EnvSpec& spec) {
  return !spec.id().starts_with(kGymnasium) && !spec.id().starts_with(kRemote);
}

struct BatchOptions {
  int64_t count = 1;
  uint64_t seed = 0;
  int64_t drawn = 0;                // So many of the first may be asked to draw.
  std::stop_token stop;             // Cuts its calls short.
  v1::EnvMemory* memory = nullptr;  // If given, it is kept up to date with what the batch takes.
};

absl::StatusOr<std::unique_ptr<Env>> MakeEnv(const v1::EnvSpec& spec, const BatchOptions& options);

// Makes the environment, resets it and takes a step, and checks the experiment against its spaces.
// It leaves what it found in `facts`, which must outlive the result.
config::ExtraCheck CheckWithEnv(config::EnvFacts& facts);

}  // namespace dreamweir::envs
