// Running statistics of what an environment gives. They are buffers: the learner moves them, and
// they are published and saved with the weights, but no optimizer sees them.
#pragma once

#include <map>
#include <string>

#include "common/data/space.h"
#include "common/nn/distributed/collective.h"

namespace dreamweir::rl {

// The mean and the deviation of all rows so far, in float64. Before the first, they are 0 and 1.
class RunningMoments {
 public:
  // Enters its tensors in `buffers`, under `name`.
  RunningMoments(const std::string& name, int64_t width, torch::Device device, Tensors& buffers);

  // Takes in each rank's `values`, [count, width]. All ranks end with the same bits.
  void Add(const Tensor& values, nn::Collective& ranks) const;

  const Tensor& mean() const { return mean_; }
  // Never 0, nor so small beside the mean that it would magnify float32's rounding.
  const Tensor& deviation() const { return deviation_; }

 private:
  Tensor count_, mean_, deviation_;
};

// Standardizes the observations that are quantities: vectors by element, and images by channel.
// Pictures of bytes, whose scale is known, and choices stay as they are.
class ObservationNormalizer {
 public:
  // Leaves all observations as they are.
  ObservationNormalizer() = default;
  // Images of floats are always covered. Vectors and boards of bytes are if it covers `all`.
  ObservationNormalizer(const Spaces& spaces, bool all, torch::Device device, Tensors& buffers);

  // Returns `rows` with those columns as float32: vectors within 10 deviations of their means, and
  // images squashed to between 0 and 255, as the networks take any image.
  Tensors operator()(Tensors rows) const;
  // Takes a flat vector, or an image from 0 to 1, back to the environment's units. A board of bytes
  // is then from 0 to 1.
  Tensor Restore(const std::string& name, const Tensor& values) const;
  bool Covers(const std::string& name) const {
    return moments_.contains(column::Observation(name));
  }

  void Update(const Tensors& rows, nn::Collective& ranks) const;

 private:
  std::map<std::string, RunningMoments> moments_;  // By column.
  std::map<std::string, double> image_units_;      // By column: what Restore divides an image by.
};

}  // namespace dreamweir::rl
