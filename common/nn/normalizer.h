// Running statistics of what an environment gives. They are buffers: the learner moves them, and
// they are published and saved with the weights, but no optimizer sees them.
#pragma once

#include <map>
#include <string>

#include "common/data/space.h"
#include "common/nn/collective.h"

namespace dreamweir::nn {

// The mean and the deviation of all rows so far, in float64. Before the first, they are 0 and 1.
class RunningMoments {
 public:
  // Enters its tensors in `buffers`, under `name`.
  RunningMoments(const std::string& name, int64_t width, torch::Device device, Tensors& buffers);

  // Takes in each rank's `values`, [count, width]. All ranks end with the same bits.
  void Add(const Tensor& values, Collective& ranks) const;

  const Tensor& mean() const { return mean_; }
  // Never 0, nor so small beside the mean that it would magnify float32's rounding.
  const Tensor& deviation() const { return deviation_; }

 private:
  Tensor count_, mean_, deviation_;
};

// Standardizes each element of the observations that are quantities: all but images and choices.
class ObservationNormalizer {
 public:
  // Leaves all observations as they are.
  ObservationNormalizer() = default;
  ObservationNormalizer(const Spaces& spaces, torch::Device device, Tensors& buffers);

  // Returns `rows` with those columns as float32, within 10 deviations of their means.
  Tensors operator()(Tensors rows) const;
  // Takes an observation's flat `values` back to the environment's units.
  Tensor Restore(const std::string& name, const Tensor& values) const;
  bool Covers(const std::string& name) const {
    return moments_.contains(column::Observation(name));
  }

  void Update(const Tensors& rows, Collective& ranks) const;

 private:
  std::map<std::string, RunningMoments> moments_;  // By column.
};

}  // namespace dreamweir::nn
