#include "common/data/checkpoints.h"

#include <spdlog/spdlog.h>

#include "common/base/status.h"

namespace dreamweir {

absl::StatusOr<std::optional<Weights>> ReadNewestCheckpoint(const RunDirectory& run) {
  absl::Status damage;
  for (const Path& path : run.checkpoints()) {
    absl::StatusOr<Weights> state = ReadWeights(path);
    if (!absl::IsDataLoss(state.status())) return state;
    spdlog::warn("passing over a damaged checkpoint: {}", state.status().message());
    damage.Update(state.status());
  }
  DW_RETURN_IF_ERROR(Annotate(damage, "every checkpoint is damaged"));
  return std::nullopt;
}

absl::Status WriteCheckpoint(const RunDirectory& run, const Weights& state, int keep) {
  const Path written = run.checkpoint(state.updates);
  DW_RETURN_IF_ERROR(WriteFileAtomically(written, EncodeWeights(state)));
  // One with a higher number is damaged, or training would have resumed from it.
  for (const Path& path : run.checkpoints()) {
    if (path > written || keep-- > 0) continue;
    std::error_code error;
    std::filesystem::remove(path, error);
    if (error) spdlog::warn("cannot delete {}: {}", path.string(), error.message());
  }
  return absl::OkStatus();
}

}  // namespace dreamweir
