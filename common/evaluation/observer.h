#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/nn/core/tensors.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::evaluation {

// Describes one step of a batch of episodes that began together. Its references are valid only
// during EvalObserver::OnStep().
struct EvalStep {
  // Identifies an episode that has a row in this step.
  struct ActiveEpisode {
    int64_t env;
    int64_t episode;  // This is the episode's index in the whole evaluation.
    bool last;
  };

  int64_t time;
  std::vector<ActiveEpisode> active_episodes;
  const Arrays& rows;    // These are the rows of all environments, including the actions.
  const Tensors& state;  // This is the policy's recurrent state after it has seen `rows`.
  const std::map<int64_t, v1::Episode>& ended;  // These ended in this step, by environment.
};

// Receives every step of an evaluation. An error from OnStep() ends the evaluation.
class EvalObserver {
 public:
  virtual ~EvalObserver() = default;
  virtual absl::Status OnStep(const EvalStep& step) = 0;
};

// Says where an evaluation writes files. An empty path turns that kind of file off.
struct Outputs {
  // Each of these is a prefix for the files' paths, and may be a directory with a trailing slash.
  std::string videos, latents;
  std::string episodes;  // The episodes are written to this directory as a dataset.
};

// Holds per-step metrics, indexed as series[name][episode][step].
using Series = std::map<std::string, std::vector<std::vector<float>>>;

}  // namespace dreamweir::evaluation
