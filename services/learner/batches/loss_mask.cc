#include "services/learner/batches/loss_mask.h"

#include <algorithm>
#include <vector>

#include "common/data/space.h"

namespace dreamweir::learner {

std::optional<Array> MakeLossMask(const Arrays& columns, const std::optional<Array>& is_stale) {
  std::vector<const Array*> exclusions;
  if (columns.contains(column::kIsContext)) exclusions.push_back(&columns.at(column::kIsContext));
  if (is_stale) exclusions.push_back(&*is_stale);
  if (exclusions.empty()) return std::nullopt;

  Array mask(exclusions.front()->type());
  const auto carries_loss = mask.values<uint8_t>();
  std::ranges::fill(carries_loss, 1);
  for (const Array* excluded : exclusions) {
    for (size_t i = 0; i < carries_loss.size(); ++i) {
      if (excluded->values<uint8_t>()[i] != 0) carries_loss[i] = 0;
    }
  }
  return mask;
}

}  // namespace dreamweir::learner
