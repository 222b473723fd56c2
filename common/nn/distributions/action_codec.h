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
  // One named action's place in the vector.
  struct Part {
    std::string name;
    ActionSpace space;
    int64_t width;
    Tensor center, radius;  // Of a continuous action's range.
  };

  ActionCodec(const Spaces& spaces, torch::Device device);

  const std::vector<Part>& parts() const { return parts_; }
  int64_t width() const { return width_; }

  // From the action columns of `rows`, to [..., width].
  Tensor Encode(const Tensors& rows) const;
  // Back to columns. Continuous actions are clipped to their range.
  Tensors Decode(const Tensor& vector) const;
  // The action that is nearest to any vector: each choice's largest entry, and clipped values.
  Tensor Nearest(const Tensor& vector) const { return Encode(Decode(vector)); }
  // [width]: whether an entry is that of a continuous action.
  const Tensor& is_continuous() const { return is_continuous_; }

 private:
  std::vector<Part> parts_;
  int64_t width_ = 0;
  Tensor is_continuous_;
};

}  // namespace dreamweir::nn
