#pragma once

#include <optional>

#include "common/data/array.h"

namespace dreamweir::learner {

// Returns bytes, [sequences, rows], that are 1 for each row that carries a loss: one that is
// neither a dream's context nor marked in `is_stale`. Returns nothing if neither kind of row can
// occur.
std::optional<Array> MakeLossMask(const Arrays& columns, const std::optional<Array>& is_stale);

}  // namespace dreamweir::learner
