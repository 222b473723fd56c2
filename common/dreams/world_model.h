#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <span>

#include "common/formats/spawns.h"
#include "common/nn/core/noise.h"

namespace dreamweir::dreams {

// What a dream steps. It keeps nothing of an episode between calls. Tensors are [count, ...], on
// its device.
class WorldModel {
 public:
  virtual ~WorldModel() = default;

  // The frames of a spawn that it reads. It can do with fewer, at an episode's start.
  virtual int64_t context_frames() const = 0;
  virtual torch::Device device() const = 0;
  // If a tensor is missing or has another shape, says which and changes nothing.
  virtual absl::Status Load(const Arrays& weights) = 0;

  // The state at each spawn's last frame.
  virtual Tensors Begin(std::span<const Spawn> spawns) = 0;

  // From a state and the action columns, to the next state, the observation and, if it knows
  // them, the reward and is_terminal. With `details`, also pictures of how it got there, as bytes,
  // named "detail/...". Runs the same operations each time, and reads nothing back from the device.
  virtual Tensors Step(const Tensors& inputs, const nn::Noise& noise, bool details) = 0;
};

inline constexpr std::string_view kDetail = "detail/";

}  // namespace dreamweir::dreams
