#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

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
};

}  // namespace dreamweir::envs
