#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// One turn of a batch of episodes that began together.
struct Moment {
  // An episode that has a row in this turn.
  struct Seat {
    int64_t env;
    int64_t episode;  // Its number in the evaluation.
    bool last;
  };

  int64_t time;
  std::vector<Seat> seats;
  const Arrays& rows;    // For all environments, with the actions.
  const Tensors& state;  // The policy's, after seeing them.
};

// Watches an evaluation.
class Spectator {
 public:
  virtual ~Spectator() = default;
  virtual absl::Status See(const Moment& moment) = 0;
};

// Where an evaluation leaves files. With an empty path, it leaves none of that kind.
struct Outputs {
  // Each gives the start of the files' names, which may be a directory with a slash at its end.
  std::string videos, latents;
  std::string episodes;  // A directory, for a dataset.
};

// By name, and then by episode: a value for each step.
using Series = std::map<std::string, std::vector<std::vector<float>>>;

}  // namespace dreamweir::agents
