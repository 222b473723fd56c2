#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>

#include "common/data/space.h"

namespace dreamweir::envs {

// A batch of environments. Each call gives one row for each: the columns of BlankRows.
class Env {
 public:
  virtual ~Env() = default;

  virtual const Spaces& spaces() const = 0;
  virtual int64_t size() const = 0;

  // Starts an episode in each.
  virtual absl::StatusOr<Arrays> Reset() = 0;

  // `actions` holds the action columns, [size, ...]. An environment whose last row ended an episode
  // disregards its action and starts the next. InvalidArgument for an action outside its space,
  // except that continuous ones are clipped.
  virtual absl::StatusOr<Arrays> Step(const Arrays& actions) = 0;

  // From the next Reset on, it goes as a new batch with this seed would.
  virtual void Reseed(uint64_t seed) = 0;
  // Until the next Reset, this one's rows are of no interest. They may be zeros.
  virtual void Idle(int64_t /*index*/) {}

  // The simulator's own steps so far, over all environments. With action repeat, several make a
  // step.
  virtual int64_t frames() const = 0;

  // A picture of one for people: bytes, [height, width, channels]. Nothing if it has none.
  virtual absl::StatusOr<std::optional<Array>> Render(int64_t /*index*/) { return std::nullopt; }
};

}  // namespace dreamweir::envs
