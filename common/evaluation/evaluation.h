#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <stop_token>

#include "common/dreams/world_model.h"
#include "common/envs/env.h"
#include "common/evaluation/observer.h"
#include "common/evaluation/vector_predictions.h"
#include "common/formats/weights.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::evaluation {

// Returns how many environments an evaluation runs at once.
inline int64_t EnvsFor(const v1::EvaluationSpec& spec) {
  return std::min(spec.episodes(), spec.envs());
}

struct EvalOptions {
  uint64_t seed = 0;
  torch::Device device = torch::kCPU;
  Outputs outputs;
  std::stop_token stop;
  // If set, this is called when an episode has gone on for so long that it may never end.
  std::function<void(int64_t steps)> on_long_episode;
  std::shared_ptr<const UserEncoder> encoder;  // It must be set if the agent has a user's.
  dreams::WorldModel* dream = nullptr;         // If set, it is scored on the episodes too.
};

struct Scores {
  v1::Evaluation summary;
  Series series;  // These are the per-step metrics of the world model, if one is evaluated.
  VectorPredictions predictions;
  std::map<std::string, double> dream;  // These are the figures of DreamMetrics.
  int cut = 0;  // This counts the episodes cut off at evaluation.max_episode_steps.
};

// Runs fresh episodes in `env` with `weights`, as spec.evaluation() says, and returns their scores.
// The same seed gives the same result. Returns Cancelled if options.stop is requested.
absl::StatusOr<Scores> Evaluate(const v1::ExperimentSpec& spec, const Weights& weights,
                                envs::Env& env, const EvalOptions& options);

}  // namespace dreamweir::evaluation
