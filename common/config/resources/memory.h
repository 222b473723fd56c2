// Estimates how much host memory an experiment takes.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "common/base/memory.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"
#include "dreamweir/v1/spaces.pb.h"

namespace dreamweir::config {

// Holds what was learned by starting the environment once.
struct EnvFacts {
  Spaces spaces;
  v1::EnvMemory memory;  // It is zero for a built-in or remote environment.
  Arrays examples;       // These are the few rows that it gave.
};

// Holds bytes, summed over all processes of a role. The figure for replay is an upper bound. The
// others are estimates, since the model is not built, and they leave out GPU memory.
struct MemoryNeeds {
  double total() const { return replay + learners + actors + envs; }

  double replay = 0;
  double learners = 0;
  double actors = 0;  // This includes the evaluator.
  double envs = 0;    // This includes the rows and activations that each adds to its actor.
};

MemoryNeeds EstimateMemory(const v1::ExperimentSpec& spec, const EnvFacts& env);

// Holds the bytes of single workers of one loop.
struct WorkerMemory {
  double parameters;  // This is a count.
  double rank;
  double activations;  // A rank adds these if it trains on the CPU.
  double actor;        // The evaluator takes as many.
  double actor_envs;
  double evaluator_envs;
};

// Returns the estimates for each of LoopsOf(spec).
std::vector<WorkerMemory> EstimateWorkerMemory(const v1::ExperimentSpec& spec, const EnvFacts& env);

// Returns the estimate as a few lines of text for the user.
std::string DescribeMemory(const v1::ExperimentSpec& spec, const EnvFacts& env);

// Returns the size of an uncompressed chunk of `rows` rows.
double ChunkBytes(const v1::ExperimentSpec& spec, const Spaces& spaces, int64_t rows);

// Returns the most memory that one shard of this capacity takes.
double ShardBytes(int64_t capacity);

// Returns InvalidArgument if the shards, once full, could exceed `limit`.
absl::Status CheckReplayFits(const v1::ReplaySpec& spec, const MemoryLimit& limit);

}  // namespace dreamweir::config
