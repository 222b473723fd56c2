#pragma once

#include <functional>
#include <vector>

#include "common/dreams/world_model.h"
#include "common/envs/env.h"
#include "common/nn/graphs/captured_function.h"

namespace dreamweir::dreams {

// Gives the start of the next episode. It may wait for one.
using Spawner = std::function<absl::StatusOr<Spawn>()>;

// Takes `spawns` in turn, from number `first` on. There must be one.
Spawner InTurn(std::vector<Spawn> spawns, size_t first = 0);

// A world model as a batch of environments. Each episode opens with the frames of a spawn, all but
// the last as context rows, and ends where the model says so, or is cut at the horizon. Its rows
// also have is_context, and the actions of context rows.
class Dream final : public envs::Env {
 public:
  struct Options {
    int64_t count = 1;
    int64_t horizon = 15;
    uint64_t seed = 0;
    bool details = false;
  };

  // `model` must outlive it.
  Dream(WorldModel& model, Spaces spaces, Spawner spawner, Options options);

  // From now on, replays each step as a graph. After an error it goes on without.
  absl::Status Capture(nn::GraphRecorder& recorder);

  const Spaces& spaces() const override { return spaces_; }
  int64_t size() const override { return options_.count; }
  absl::StatusOr<Arrays> Reset() override;
  absl::StatusOr<Arrays> Step(const Arrays& actions) override;
  void Reseed(uint64_t seed) override;
  int64_t frames() const override { return frames_; }

  const Spawn& spawn(int64_t index) const { return episodes_[index].spawn; }
  // If they were asked for: the model's pictures of the last step, [size, ...]. They are zeros for
  // an environment whose row was not dreamed, and missing if none was.
  const Arrays& details() const { return details_; }

 private:
  struct Episode {
    Spawn spawn;
    int64_t row = 0;
    bool ended = true;
  };

  absl::Status CheckActions(const Arrays& actions) const;
  absl::StatusOr<Arrays> Advance(const Arrays& actions);
  absl::Status Respawn(const std::vector<int64_t>& indices);
  // Steps the model for these, and writes their rows.
  void Imagine(const std::vector<int64_t>& indices, const Arrays& actions, Arrays& rows);

  WorldModel& model_;
  Spaces spaces_;
  Spawner spawner_;
  Options options_;
  std::vector<Episode> episodes_;
  Tensors state_;
  nn::CapturedFunction graph_;
  Arrays details_;
  int64_t turns_ = 0;
  int64_t frames_ = 0;
};

}  // namespace dreamweir::dreams
