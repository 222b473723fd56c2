// Reads the .npz files of DreamerV2's and DreamerV3's replay. Errors name the file.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <vector>

#include "common/formats/dataset.h"

namespace dreamweir {

using EpisodeSink = absl::FunctionRef<absl::Status(Episode)>;

// Reads one episode from each file and passes it to `take`. These files store in each row the
// action that led to it, so the actions are shifted back by one row.
absl::Status ReadDreamerV2(const std::vector<Path>& files, EpisodeSink take);

// Reads chunks whose rows hold the action taken next, and passes each episode to `take`. Files
// named TIME-ID-SUCCESSOR-LENGTH.npz are chained by their successors. `keep_parts` is as for
// EpisodeSplitter. Returns the number of rows that were dropped.
absl::StatusOr<int64_t> ReadDreamerV3(const std::vector<Path>& files, bool keep_parts,
                                      EpisodeSink take);

// Returns whether the file's name has the form TIME-ID-SUCCESSOR-LENGTH.npz.
bool IsDreamerV3Chunk(const Path& file);

}  // namespace dreamweir
