#pragma once

#include <absl/status/statusor.h>

#include "common/data/dataset.h"

namespace dreamweir::replay {

// Puts the rows in a table's directory together again. Returns the rows that were left out, as
// EpisodeSplitter does.
absl::StatusOr<int64_t> ReadStoredEpisodes(const Path& directory, bool keep_parts,
                                           const EpisodeSplitter::Sink& sink);

}  // namespace dreamweir::replay
