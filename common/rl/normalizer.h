// Running statistics of what an environment returns. They are buffers: the learner updates them,
// and they are published and saved with the weights, but no optimizer sees them.
#pragma once

#include <map>
#include <span>
#include <string>

#include "common/data/space.h"
#include "common/nn/distributed/collective.h"

namespace dreamweir::rl {

// Tracks the mean and the standard deviation of all rows so far, in float64. They start as 0 and 1.
class RunningMoments {
 public:
  // Adds its tensors to `buffers`, under normalizer/`name`.
  RunningMoments(const std::string& name, int64_t width, torch::Device device, Tensors& buffers);

  // Updates the statistics with every rank's `values`, [count, width]. All ranks must call it with
  // the same count, and all end with the same bits.
  void Add(const Tensor& values, nn::Collective& ranks) const;

  const Tensor& mean() const { return mean_; }
  // The result is never 0, nor so small relative to the mean that dividing by it would magnify
  // float32's rounding.
  const Tensor& deviation() const { return deviation_; }

 private:
  Tensor count_, mean_, deviation_;
};

// Standardizes numeric observations: vectors by element, and images by channel. It leaves discrete
// observations alone, and also uint8 pictures, whose scale is known.
class ObservationNormalizer {
 public:
  // Creates a normalizer that leaves all observations as they are.
  ObservationNormalizer() = default;
  // Float images are always normalized. With `all`, so are vectors and uint8 boards (tiny images:
  // see IsBoard()).
  ObservationNormalizer(const Spaces& spaces, bool all, torch::Device device, Tensors& buffers);

  // Returns `rows` with the covered columns normalized, as float32. Vectors are clipped at 10
  // standard deviations. Images are squashed to between 0 and 255, the range in which the networks
  // take any image.
  Tensors operator()(Tensors rows) const;
  // Does the same in place, without LibTorch, for the `values` of one covered column on the CPU.
  void Normalize(const std::string& key, std::span<double> values) const;
  // Maps a normalized flat vector, or a normalized image scaled to [0, 1], back to the
  // environment's units. A uint8 board comes back scaled to [0, 1].
  Tensor Restore(const std::string& name, const Tensor& values) const;
  bool Covers(const std::string& name) const {
    return moments_.contains(column::Observation(name));
  }

  void Update(const Tensors& rows, nn::Collective& ranks) const;

 private:
  std::map<std::string, RunningMoments> moments_;  // The keys are column names.
  std::map<std::string, double> image_units_;      // Restore() divides each image column by this.
};

}  // namespace dreamweir::rl
