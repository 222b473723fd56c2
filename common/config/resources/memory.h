// How much memory an experiment takes.
#pragma once

#include <absl/status/status.h>

#include <string>

#include "common/base/memory.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"
#include "dreamweir/v1/spaces.pb.h"

namespace dreamweir::config {

// What a trial of the environment has shown.
struct EnvFacts {
  Spaces spaces;
  v1::EnvMemory memory;  // Zeros for one that is built in, or is served elsewhere.
};

// In bytes, over all processes of a role. Replay's is a bound. The others are estimates, since
// the model is not built, and leave out what lies on a GPU.
struct MemoryNeeds {
  double total() const { return replay + learners + actors + envs; }

  double replay = 0;
  double learners = 0;
  double actors = 0;  // With the evaluator.
  double envs = 0;    // With the rows and activations that each one adds to its actor.
};

MemoryNeeds EstimateMemory(const v1::ExperimentSpec& spec, const EnvFacts& env);

// A few lines for people.
std::string DescribeMemory(const v1::ExperimentSpec& spec, const EnvFacts& env);

// Of `rows` rows in one chunk, without compression.
double ChunkBytes(const v1::ExperimentSpec& spec, const Spaces& spaces, int64_t rows);

// The most that one shard with this capacity holds.
double ShardBytes(int64_t capacity);

// InvalidArgument if the shards, once full, could exceed `limit`.
absl::Status CheckReplayFits(const v1::ReplaySpec& spec, const MemoryLimit& limit);

}  // namespace dreamweir::config
