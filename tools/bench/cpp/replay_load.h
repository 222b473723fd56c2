// Simulates what actors send to replay, and a learner that reads it.
#pragma once

#include <vector>

#include "common/data/space.h"
#include "tools/bench/cpp/local_shards.h"
#include "tools/bench/cpp/rate.h"

namespace dreamweir::bench {

// Returns steps of one actor's environments, to be sent in a cycle. They are random bytes, except
// that the images come from the file `frames` if that is given.
absl::StatusOr<std::vector<Arrays>> MakeSteps(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                              const Path& frames);

// Returns work that samples whole batches as fast as it can, and counts their steps. The arguments
// must outlive it.
Work Reading(const v1::ExperimentSpec& spec, const LocalShards& servers);

}  // namespace dreamweir::bench
