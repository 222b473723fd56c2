#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/files.h"

namespace dreamweir {

// Gives the path of each file in a run's directory.
class RunDirectory {
 public:
  explicit RunDirectory(Path root) : root_(std::move(root)) {}

  // Creates the directory and its subdirectories.
  absl::Status Create() const;
  // Returns NotFound if no run was ever started here.
  absl::Status CheckHoldsRun() const;

  const Path& root() const { return root_; }
  Path config() const { return root_ / "config.yaml"; }
  Path metrics() const { return root_ / "metrics.jsonl"; }
  Path episodes() const { return root_ / "episodes.jsonl"; }
  Path summary() const { return root_ / "summary.json"; }
  Path spaces() const { return root_ / "spaces.json"; }
  // Returns the file with the factory that dreamweir.train was given.
  Path env_pickle() const { return root_ / "env.pickle"; }
  // Returns the file with the user's encoder: its graph, and the weights that it started from.
  Path encoder() const { return root_ / "encoder.safetensors"; }
  Path videos() const { return root_ / "videos"; }
  // Returns the file that compares the newest evaluation's vectors with a world model's.
  Path predictions() const { return root_ / "predictions.json"; }
  Path latents() const { return root_ / "latents"; }
  Path tensorboard() const { return root_ / "tensorboard"; }
  Path logs() const { return root_ / "logs"; }
  Path log(std::string_view worker) const { return logs() / (std::string(worker) + ".log"); }
  Path replay() const { return root_ / "replay"; }
  Path replay(int shard, std::string_view table) const {
    return replay() / ("shard-" + std::to_string(shard)) / table;
  }
  // Returns the directory with copies of the summary, the config, the spaces and the encoder.
  RunDirectory backup() const { return RunDirectory(root_ / "backup"); }
  // Returns where an export goes by default. `format` is safetensors or onnx.
  Path exported_policy(const std::string& format, bool best = false) const {
    return root_ / ((best ? "policy-best." : "policy.") + format);
  }
  // Returns the file that holds the coordinator's address while the run is live.
  Path coordinator() const { return root_ / "coordinator.json"; }

  // Returns the directory whose checkpoints are those of the dream's world model.
  RunDirectory dream() const { return RunDirectory(root_ / "dream"); }

  // Returns the file with the full training state after `updates` updates.
  Path checkpoint(int64_t updates) const;
  // Returns the existing checkpoints, newest first.
  std::vector<Path> checkpoints() const;
  // These files hold the model that the evaluator scored last, and the one that met
  // stop.eval_return.
  Path evaluated_model() const { return root_ / "checkpoints" / "evaluated.safetensors"; }
  Path goal_model() const { return root_ / "checkpoints" / "goal.safetensors"; }
  // These hold the model with the highest evaluation so far, and its score.
  Path best_model() const { return root_ / "checkpoints" / "best.safetensors"; }
  Path best_score() const { return root_ / "checkpoints" / "best.json"; }

 private:
  Path root_;
};

}  // namespace dreamweir
