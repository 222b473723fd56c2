#include "services/learner/batches/stale_rows.h"

#include <spdlog/spdlog.h>

namespace dreamweir::learner {

std::optional<Array> StaleRows::Mark(const Array& weight_versions) {
  const Shape& shape = weight_versions.type().shape;
  Array marks(ArrayType{DType::kUint8, shape});
  int64_t stale = 0;
  for (int64_t sequence = 0; sequence < shape[0]; ++sequence) {
    for (int64_t row = lead_; row + 1 < shape[1]; ++row) {
      // After a resume, stored rows may come from weights beyond the checkpoint's.
      const int64_t lag = std::abs(updates_ - weight_versions.row<int64_t>(sequence)[row]);
      stale += marks.row<uint8_t>(sequence)[row] = lag > max_lag_ ? 1 : 0;
    }
  }
  const int64_t rows = shape[0] * (shape[1] - lead_ - 1);
  Count(stale, rows);
  if (stale == rows) return std::nullopt;
  ++updates_;
  return marks;
}

double StaleRows::ShareOf(const Array& is_stale, const Array& is_last) const {
  const auto marks = is_stale.values<uint8_t>();
  double stale = 0;
  for (size_t i = 0; i < marks.size(); ++i)
    stale += marks[i] != 0 && is_last.values<uint8_t>()[i] == 0 ? 1 : 0;
  const Shape& shape = is_stale.type().shape;
  return stale / static_cast<double>(shape[0] * (shape[1] - lead_ - 1));
}

void StaleRows::Count(int64_t stale, int64_t rows) {
  counter_.Increment(static_cast<double>(stale));
  stale_ += stale;
  rows_ += rows;
  if (!look_.Due()) return;
  if (4 * stale_ > rows_) {
    spdlog::warn(
        "dropped {} of {} rows, whose weights were more than {} updates old; raise the agent's "
        "max_weight_lag or learners.batch_size, or collect less at a time",
        stale_, rows_, max_lag_);
  }
  stale_ = rows_ = 0;
}

}  // namespace dreamweir::learner
