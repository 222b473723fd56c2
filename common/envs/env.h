#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/data/space.h"

namespace dreamweir::envs {

// Steps a batch of environments together. Reset() and Step() return one row per environment: the
// columns of BlankRows(), shaped [size, ...].
class Env {
 public:
  virtual ~Env() = default;

  virtual const Spaces& spaces() const = 0;
  virtual int64_t size() const = 0;

  // Starts a new episode in every environment, and returns the first rows.
  virtual absl::StatusOr<Arrays> Reset() = 0;

  // Steps every environment. `actions` holds the action columns, shaped [size, ...]. An environment
  // whose last row ended an episode ignores its action and starts the next episode. Fails for an
  // action outside its space (built-in environments return InvalidArgument), except that continuous
  // actions are clipped.
  virtual absl::StatusOr<Arrays> Step(const Arrays& actions) = 0;

  // Lets a batch that runs elsewhere begin a step, and returns without waiting for it. The next
  // call must be Step() with the same actions.
  virtual absl::Status BeginStep(const Arrays& /*actions*/) { return absl::OkStatus(); }

  // Returns the numbers that an environment reported at the end of its episode, if its newest row
  // is_last.
  virtual std::map<std::string, double> FinalInfo(int64_t /*index*/) const { return {}; }

  // Makes the batch behave, from the next Reset() on, like a new batch with this seed.
  virtual void Reseed(uint64_t seed) = 0;
  // Declares that the caller ignores one environment's rows until the next Reset(), so they may be
  // zeros.
  virtual void Idle(int64_t /*index*/) {}

  // Returns the number of simulator steps so far, summed over all environments. With action repeat,
  // one Step() takes several in each.
  virtual int64_t frames() const = 0;

  // Returns a picture of one environment for videos, as uint8 [height, width, channels], or nullopt
  // if it cannot render.
  virtual absl::StatusOr<std::optional<Array>> Render(int64_t /*index*/) { return std::nullopt; }
};

}  // namespace dreamweir::envs
