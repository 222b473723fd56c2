#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::evaluation {

// One turn of a batch of episodes that began together.
struct EvalStep {
  // An episode that has a row in this turn.
  struct ActiveEpisode {
    int64_t env;
    int64_t episode;  // Its number in the evaluation.
    bool last;
  };

  int64_t time;
  std::vector<ActiveEpisode> active_episodes;
  const Arrays& rows;    // For all environments, with the actions.
  const Tensors& state;  // The policy's, after seeing them.
};

// Watches an evaluation.
class EvalObserver {
 public:
  virtual ~EvalObserver() = default;
  virtual absl::Status OnStep(const EvalStep& step) = 0;
};

// Where an evaluation leaves files. With an empty path, it leaves none of that kind.
struct Outputs {
  // Each gives the start of the files' names, which may be a directory with a slash at its end.
  std::string videos, latents;
  std::string episodes;  // A directory, for a dataset.
};

// By name, and then by episode: a value for each step.
using Series = std::map<std::string, std::vector<std::vector<float>>>;

}  // namespace dreamweir::evaluation
