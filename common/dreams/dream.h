#pragma once

#include <functional>
#include <vector>

#include "common/dreams/world_model.h"
#include "common/envs/env.h"
#include "common/nn/graphs/captured_function.h"

namespace dreamweir::dreams {

// Returns the spawn of the next episode: the real rows that it starts from. It may block until one
// is available.
using Spawner = std::function<absl::StatusOr<Spawn>()>;

// Returns a Spawner that cycles through `spawns`, starting at index `first`. `spawns` must not be
// empty.
Spawner InTurn(std::vector<Spawn> spawns, size_t first = 0);

// Presents a world model as a batch of environments. Each episode begins by replaying the frames of
// a spawn, all but the last as context rows. It ends where the model predicts a terminal, or is
// truncated at the horizon. Its rows also have an is_context column, and action columns that hold
// the recorded actions of context rows.
class Dream final : public envs::Env {
 public:
  struct Options {
    int64_t count = 1;
    int64_t horizon = 15;
    uint64_t seed = 0;
    bool details = false;
  };

  // `model` must outlive the dream.
  Dream(WorldModel& model, Spaces spaces, Spawner spawner, Options options);

  // Captures the model's step as a CUDA graph, which later steps replay. After an error, the dream
  // still works without the graph.
  absl::Status Capture(nn::GraphRecorder& recorder);

  const Spaces& spaces() const override { return spaces_; }
  int64_t size() const override { return options_.count; }
  absl::StatusOr<Arrays> Reset() override;
  absl::StatusOr<Arrays> Step(const Arrays& actions) override;
  void Reseed(uint64_t seed) override;
  int64_t frames() const override { return frames_; }

  const Spawn& spawn(int64_t index) const { return episodes_[index].spawn; }
  // Returns the model's detail images of the last step, [size, ...], if Options::details is set.
  // They are zeros for an environment whose row the model did not generate, and missing if it
  // generated none.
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
  // Steps the model for the environments at `indices`, and writes their entries of `rows`.
  void Imagine(const std::vector<int64_t>& indices, const Arrays& actions, Arrays& rows);

  WorldModel& model_;
  Spaces spaces_;
  Spawner spawner_;
  Options options_;
  std::vector<Episode> episodes_;
  Tensors state_;
  nn::CapturedFunction graph_;
  Arrays details_;
  int64_t model_steps_ = 0;
  int64_t frames_ = 0;
};

}  // namespace dreamweir::dreams
