// Stand-ins for what actors send to replay, and for a learner that reads it.
#pragma once

#include <vector>

#include "common/data/space.h"
#include "tools/bench/cpp/local_shards.h"
#include "tools/bench/cpp/rate.h"

namespace dreamweir::bench {

// Steps of one actor's environments, to be sent round and round. They are random bytes, but for the
// images if `frames` names a file of them.
absl::StatusOr<std::vector<Arrays>> MakeSteps(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                              const Path& frames);

// Draws whole batches as fast as it can, and counts their steps.
Work Reading(const v1::ExperimentSpec& spec, const LocalShards& servers);

}  // namespace dreamweir::bench
