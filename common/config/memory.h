// How much memory an experiment takes.
#pragma once

#include <absl/status/status.h>

#include <string>

#include "common/base/memory.h"
#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// In bytes, over all processes of a role. Replay's is a bound. The others are estimates for a CPU,
// since the model is not built.
struct MemoryNeeds {
  double total() const { return replay + learners + actors; }

  double replay = 0;
  double learners = 0;
  double actors = 0;  // With the evaluator.
};

MemoryNeeds EstimateMemory(const v1::ExperimentSpec& spec, const Spaces& spaces);

// A few lines for people.
std::string DescribeMemory(const v1::ExperimentSpec& spec, const Spaces& spaces);

// Of `rows` rows in one chunk, without compression.
double ChunkBytes(const v1::ExperimentSpec& spec, const Spaces& spaces, int64_t rows);

// InvalidArgument if the shards, once full, could exceed `limit`.
absl::Status CheckReplayFits(const v1::ReplaySpec& spec, const MemoryLimit& limit);

}  // namespace dreamweir::config
