#pragma once

#include <absl/status/statusor.h>

#include "common/formats/dataset.h"

namespace dreamweir::replay {

// Reassembles the rows in a table's directories into episodes, and passes each to `sink`. Returns
// the number of rows that EpisodeSplitter dropped. A corrupt file gives InvalidArgument, unless
// `keep_parts` is set, which also keeps incomplete episodes.
absl::StatusOr<int64_t> ReadStoredEpisodes(const std::vector<Path>& directories, bool keep_parts,
                                           const EpisodeSplitter::Sink& sink);

}  // namespace dreamweir::replay
