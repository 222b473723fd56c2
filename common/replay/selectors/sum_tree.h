#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dreamweir::replay {

// Weights that can be changed and drawn from in logarithmic time. A parent is always recomputed
// from its children, so rounding errors do not build up.
class SumTree {
 public:
  struct Hit {
    int64_t leaf;
    double rest;  // How far into that leaf's weight.
  };

  // With `weights` first, and zeros up to at least `room` leaves.
  SumTree(std::span<const double> weights, int64_t room);

  int64_t size() const { return std::ssize(nodes_) / 2; }
  double total() const { return nodes_[1]; }

  void Set(int64_t leaf, double weight);

  // The leaf in which the running sum passes `point`. Never one of weight 0, if the total is not.
  Hit Find(double point) const;

 private:
  std::vector<double> nodes_;  // The children of i are 2i and 2i + 1.
};

}  // namespace dreamweir::replay
