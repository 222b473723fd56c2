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
inline constexpr std::string_view kPython = "python:";
inline constexpr std::string_view kRemote = "grpc://";

// Returns whether the environment runs in a Python process that Dreamweir starts.
inline bool IsLocalPython(const v1::EnvSpec& spec) {
  return spec.id().starts_with(kGymnasium) || spec.id().starts_with(kPython);
}

inline bool IsBuiltIn(const v1::EnvSpec& spec) {
  return !IsLocalPython(spec) && !spec.id().starts_with(kRemote);
}

// Returns the addresses in an id of the form grpc://HOST:PORT,HOST:PORT,...
std::vector<std::string> ServersOf(const v1::EnvSpec& spec);

struct BatchOptions {
  int64_t count = 1;
  uint64_t seed = 0;
  int64_t drawn = 0;     // Render() may be called for the first `drawn` environments.
  std::stop_token stop;  // A stop request cancels a remote batch's calls.
  // If this is not null, a remote batch keeps it up to date with its memory use. It must outlive
  // the batch.
  v1::EnvMemory* memory = nullptr;
  // A remote batch is spread over this many processes, or over one for each environment if those
  // are fewer.
  int64_t processes = 1;
  // This many of the experiment's processes come before these. They take its servers in turn.
  int64_t first_process = 0;
  // A remote batch that is a part of a larger one starts at this place in it. Its environments get
  // the seeds that they would have there.
  int64_t first = 0;

  // Returns the options of the `index`-th of `parts` parts, which share out the processes and the
  // environments.
  BatchOptions Part(int64_t index, int64_t parts) const;
};

absl::StatusOr<std::unique_ptr<Env>> MakeEnv(const v1::EnvSpec& spec, const BatchOptions& options);

// Returns a check that makes the environment, resets it, takes a step, and validates the experiment
// against its spaces. It does so for evaluation.env too. The check stores what it found in `facts`,
// which must outlive it.
config::ExtraCheck CheckWithEnv(config::EnvFacts& facts);

}  // namespace dreamweir::envs
