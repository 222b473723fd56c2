#include "common/run/checkpoints.h"

#include <spdlog/spdlog.h>

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir {

absl::StatusOr<std::optional<Weights>> ReadNewestCheckpoint(const RunDirectory& run) {
  absl::Status damage;
  for (const Path& path : run.checkpoints()) {
    absl::StatusOr<Weights> state = ReadWeights(path);
    // The checksum does not cover the version, so a later version may be damage too. A run that a
    // later release really wrote is refused when its summary is read.
    if (!absl::IsDataLoss(state.status()) && !absl::IsFailedPrecondition(state.status()))
      return state;
    spdlog::warn("passing over a damaged checkpoint: {}", state.status().message());
    damage.Update(state.status());
  }
  if (absl::IsFailedPrecondition(damage)) return damage;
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

absl::StatusOr<std::unique_ptr<CheckpointKeeper>> CheckpointKeeper::Take(
    const RunDirectory& run, absl::Duration patience, const std::stop_token& stop) {
  std::unique_ptr<CheckpointKeeper> keeper(new CheckpointKeeper(run));
  DW_RETURN_IF_ERROR(MakeDirectories(keeper->directory()));
  absl::StatusOr<Descriptor> lock = LockDirectory(keeper->directory(), patience, stop);
  if (stop.stop_requested()) return absl::CancelledError("interrupted");
  if (lock.ok()) {
    keeper->lock_ = *std::move(lock);
  } else {
    spdlog::warn("taking the checkpoints over: {}", lock.status().message());
  }
  keeper->id_ = absl::StrCat(UniqueId());
  DW_RETURN_IF_ERROR(WriteFileAtomically(keeper->mark(), keeper->id_));
  for (const Path& path : ListDirectory(keeper->directory())) {
    std::error_code ignored;
    if (path.filename().string().starts_with("update-") && path.extension() == ".partial")
      std::filesystem::remove(path, ignored);
  }
  return keeper;
}

absl::Status CheckpointKeeper::Write(const Weights& state, int keep) const {
  if (ReadFile(mark()).value_or(id_) != id_)
    return absl::AbortedError("another learner has taken the checkpoints over");
  return WriteCheckpoint(run_, state, keep);
}

}  // namespace dreamweir
