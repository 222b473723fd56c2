#pragma once

#include <absl/status/statusor.h>

#include "common/formats/dataset.h"

namespace dreamweir::replay {

// Puts the rows in a table's directories together again. Returns the rows that were left out, as
// EpisodeSplitter does. A damaged file is an error, unless it may `keep_parts`.
absl::StatusOr<int64_t> ReadStoredEpisodes(const std::vector<Path>& directories, bool keep_parts,
                                           const EpisodeSplitter::Sink& sink);

}  // namespace dreamweir::replay
