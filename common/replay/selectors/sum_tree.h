#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dreamweir::replay {

// Holds weights that can be updated and sampled in logarithmic time. A parent is always recomputed
// from its children, so rounding errors do not build up.
class SumTree {
 public:
  struct Hit {
    int64_t leaf;
    double rest;  // This is how far the point lies into that leaf's weight.
  };

  // Creates a tree whose leaves are `weights`, padded with zeros to at least `room` leaves.
  SumTree(std::span<const double> weights, int64_t room);

  int64_t size() const { return std::ssize(nodes_) / 2; }
  double total() const { return nodes_[1]; }

  void Set(int64_t leaf, double weight);

  // Returns the leaf in which the cumulative sum passes `point`. It never returns a leaf of weight
  // 0 unless the total is 0.
  Hit Find(double point) const;

 private:
  std::vector<double> nodes_;  // The children of i are 2i and 2i + 1.
};

}  // namespace dreamweir::replay
