#pragma once

#include "common/nn/core/tensors.h"
#include "dreamweir/v1/sac.pb.h"

namespace dreamweir::agents::sac {

// Reads a critic's outputs, [..., bins]: the logits of even atoms, or with one bin the value
// itself.
class Values {
 public:
  Values(const v1::SacSpec& spec, torch::Device device);

  bool has_atoms() const { return atoms_.numel() > 1; }
  Tensor Mean(const Tensor& outputs) const;

  // Returns the target for shift + discounts * Z, where Z is what the one of `first` and `second`
  // with the lower mean predicts. Mass that falls between two atoms is split between them.
  Tensor Target(const Tensor& first, const Tensor& second, const Tensor& shift,
                const Tensor& discounts) const;
  // Returns the cross-entropy, or half the squared error.
  Tensor Loss(const Tensor& outputs, const Tensor& target) const;

 private:
  double range_;
  Tensor atoms_;
};

}  // namespace dreamweir::agents::sac
