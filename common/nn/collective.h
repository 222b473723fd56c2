#pragma once

#include "common/nn/tensors.h"

namespace dreamweir::nn {

// The ranks that train one model. All must make the same calls in the same order. A call throws if
// a rank is lost. This base class is a group of one.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // In place. Every rank ends with the same bits.
  virtual void Sum(const Tensor& /*tensor*/) {}
  virtual void CopyFromFirstRank(const Tensor& /*tensor*/) {}

  // [ranks, ...]
  virtual Tensor Gather(const Tensor& tensor) { return tensor.unsqueeze(0); }

  void Average(const Tensor& tensor) {
    if (size() == 1) return;
    Sum(tensor);
    tensor.div_(size());
  }
};

}  // namespace dreamweir::nn
