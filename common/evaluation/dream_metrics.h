#pragma once

#include <map>
#include <random>
#include <stop_token>
#include <string>
#include <vector>

#include "common/dreams/world_model.h"
#include "common/evaluation/observer.h"

namespace dreamweir::evaluation {

// Scores a dream's model on an evaluation's episodes, which no model trains on. It keeps a uniform
// sample of their steps, so its memory and time do not grow with their length.
class DreamMetrics final : public EvalObserver {
 public:
  // `model` must outlive this object.
  DreamMetrics(dreams::WorldModel& model, const v1::DreamSpec& spec, Spaces spaces, uint64_t seed);

  absl::Status OnStep(const EvalStep& step) override;

  // Returns the figures that docs/metrics.md defines, by their names after "eval/dream/". One that
  // the sample leaves undefined is absent. Returns Cancelled if `stop` is requested.
  absl::StatusOr<std::map<std::string, double>> Measure(const std::stop_token& stop) const;

 private:
  // Holds real rows of one episode. The model predicts the last `steps` of them from the others.
  struct Clip {
    Arrays rows;
    int64_t steps;
  };
  struct Reservoir {
    size_t capacity;
    std::vector<Clip> clips;
    uint64_t offered = 0;
  };
  struct Episode {
    Arrays recent_rows;
    int64_t steps = 0;  // These are the steps since its last rollout was offered.
  };

  void Offer(const Arrays& rows, int64_t steps, Reservoir& reservoir);
  // Returns a number for each predicted step of each clip, under each name.
  absl::StatusOr<Tensors> Predict(const Reservoir& reservoir, const std::stop_token& stop) const;

  dreams::WorldModel& model_;
  const Spaces spaces_;
  const int64_t horizon_;
  const bool predicts_signs_;
  const uint64_t seed_;
  std::mt19937_64 random_{seed_};
  std::map<int64_t, Episode> episodes_;  // These are the running ones, by environment.
  Reservoir single_steps_{.capacity = 512}, rollouts_{.capacity = 32};
};

}  // namespace dreamweir::evaluation
