#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// The logit of an illegal choice. Its probability is exactly 0, yet 0 times it is not NaN.
inline constexpr double kIllegalLogit = -1e4;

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
  // Does the same among the `legal` choices, which may be undefined.
  Tensor NearestLegal(const Tensor& vector, const Tensor& legal) const {
    return Nearest(legal.defined() ? vector.where(legal, kIllegalLogit) : vector);
  }
  // Returns which entries of the vector are legal in each of `rows`, as bool [..., width]. Those of
  // continuous actions are. It is undefined if the environment has no action mask.
  Tensor Legal(const Tensors& rows) const;
  // Does the same for a bool `mask` of the discrete choices alone, [..., choices].
  Tensor Widen(const Tensor& mask) const;
  // Returns a bool mask, [width], of the entries that belong to continuous actions.
  const Tensor& is_continuous() const { return is_continuous_; }

 private:
  std::vector<Part> parts_;
  int64_t width_ = 0;
  Tensor is_continuous_;
};

}  // namespace dreamweir::nn
