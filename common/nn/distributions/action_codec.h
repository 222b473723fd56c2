#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// Translates between an environment's named actions and the one vector that networks use, where
// each choice is one-hot and each range is scaled to [-1, 1].
class ActionCodec {
 public:
  // Describes one named action's part of the vector.
  struct Part {
    std::string name;
    ActionSpace space;
    int64_t width;
    Tensor center, radius;  // These give a continuous action's range.
  };

  ActionCodec(const Spaces& spaces, torch::Device device);

  const std::vector<Part>& parts() const { return parts_; }
  int64_t width() const { return width_; }

  // Returns the action columns of `rows` as vectors, [..., width].
  Tensor Encode(const Tensors& rows) const;
  // Returns the action columns for `vector`. Continuous actions are clipped to their range.
  Tensors Decode(const Tensor& vector) const;
  // Returns the valid encoded action that is nearest to `vector`: each choice becomes one-hot at
  // its largest entry, and continuous values are clipped.
  Tensor Nearest(const Tensor& vector) const { return Encode(Decode(vector)); }
  // Returns a bool mask, [width], of the entries that belong to continuous actions.
  const Tensor& is_continuous() const { return is_continuous_; }

 private:
  std::vector<Part> parts_;
  int64_t width_ = 0;
  Tensor is_continuous_;
};

}  // namespace dreamweir::nn
