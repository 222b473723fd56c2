// Where dreams start. docs/dreams.md has the layout of a spawn directory.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "common/data/space.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir {

// With an upsampler, a spawn may have this column of frames at the denoiser's resolution.
inline constexpr char kSmallFrame[] = "small_frame";

struct Spawn {
  int64_t frames() const { return rows.at(column::kReward).rows(); }

  // The observations, rewards and actions of some steps in a row, within one episode.
  Arrays rows;
  // The actions that were taken from the last of those on, if they are known.
  Arrays recorded_actions;
};

// The last `frames` rows of a stream up to its row `newest`, or as many as its episode has there.
Spawn SpawnAt(const Arrays& stream, const Spaces& spaces, int64_t newest, int64_t frames);

// The entries of dream.spawn, in the order of their names. Errors name the file and the cause.
absl::StatusOr<std::vector<Spawn>> ReadSpawns(const v1::DreamSpec& dream, const Spaces& spaces);

}  // namespace dreamweir
