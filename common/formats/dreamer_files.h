// Reads the .npz files of DreamerV2's and DreamerV3's replay. Errors name the file.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <vector>

#include "common/formats/dataset.h"

namespace dreamweir {

using EpisodeSink = absl::FunctionRef<absl::Status(Episode)>;

// A file for each episode, in which a row has the action that led to it.
absl::Status ReadDreamerV2(const std::vector<Path>& files, EpisodeSink take);

// Rows with the action taken next. Files named TIME-ID-SUCCESSOR-LENGTH.npz are joined as their
// names say. Returns the rows that were left out, as EpisodeSplitter does.
absl::StatusOr<int64_t> ReadDreamerV3(const std::vector<Path>& files, bool keep_parts,
                                      EpisodeSink take);

// Whether it is named so.
bool IsDreamerV3Chunk(const Path& file);

}  // namespace dreamweir
