#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <span>

#include "common/formats/spawns.h"
#include "common/nn/core/noise.h"

namespace dreamweir::dreams {

// Defines the learned simulator that a Dream steps. It keeps no episode state between calls. All
// tensors are [count, ...], on device().
class WorldModel {
 public:
  virtual ~WorldModel() = default;

  // Returns how many of a spawn's frames Begin() reads. A spawn at an episode's start may have
  // fewer.
  virtual int64_t context_frames() const = 0;
  virtual torch::Device device() const = 0;
  // Replaces the weights. If one is missing or has another shape, returns an error that names it
  // and changes nothing.
  virtual absl::Status Load(const Arrays& weights) = 0;

  // Returns the state at each spawn's last frame.
  virtual Tensors Begin(std::span<const Spawn> spawns) = 0;

  // Takes a state and the action columns. Returns the next state, the observation and, if the model
  // predicts them, the reward and is_terminal. With `details`, it also returns uint8 images of its
  // intermediate steps, named "detail/...". It must run the same operations each time and read
  // nothing back from the device, so that it can be captured as a graph.
  virtual Tensors Step(const Tensors& inputs, const nn::Noise& noise, bool details) = 0;
};

inline constexpr std::string_view kDetail = "detail/";

}  // namespace dreamweir::dreams
