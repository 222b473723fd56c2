// A spawn is a few real steps from which a dream starts. docs/dreams.md describes the layout of a
// spawn directory.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir {

// If the model has an upsampler, a spawn may have this column of frames at the denoiser's
// resolution.
inline constexpr char kSmallFrame[] = "small_frame";

struct Spawn {
  int64_t frames() const { return rows.at(column::kReward).rows(); }

  // These are the observations, rewards and actions of consecutive steps of one episode, shaped
  // [frames, ...].
  Arrays rows;
  // These are the actions that were taken from the last of `rows` onwards, if they are known.
  Arrays recorded_actions;
};

// Returns a spawn of the `frames` rows of `stream` that end with row `newest`. It has fewer if the
// episode or the stream begins later.
Spawn SpawnAt(const Arrays& stream, const Spaces& spaces, int64_t newest, int64_t frames);

// Reads the entries of the directory dream.spawn, sorted by name. Returns InvalidArgument, naming
// the file and the cause, if one is unusable.
absl::StatusOr<std::vector<Spawn>> ReadSpawns(const v1::DreamSpec& dream, const Spaces& spaces);

}  // namespace dreamweir
