#include "common/replay/selectors/sum_tree.h"

#include <algorithm>
#include <bit>

namespace dreamweir::replay {

SumTree::SumTree(std::span<const double> weights, int64_t room)
    : nodes_(2 * std::bit_ceil(std::max<size_t>(weights.size(), room))) {
  std::ranges::copy(weights, nodes_.begin() + size());
  for (int64_t node = size() - 1; node > 0; --node)
    nodes_[node] = nodes_[2 * node] + nodes_[2 * node + 1];
}

void SumTree::Set(int64_t leaf, double weight) {
  int64_t node = size() + leaf;
  nodes_[node] = weight;
  for (node /= 2; node > 0; node /= 2) nodes_[node] = nodes_[2 * node] + nodes_[2 * node + 1];
}

SumTree::Hit SumTree::Find(double point) const {
  int64_t node = 1;
  while (node < size()) {
    node *= 2;
    // Rounding can leave the point beyond the last weight.
    if (point >= nodes_[node] && nodes_[node + 1] > 0) point -= nodes_[node++];
  }
  return {node - size(), point};
}

}  // namespace dreamweir::replay
