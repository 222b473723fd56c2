#pragma once

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

inline Tensor Symlog(const Tensor& x) { return x.sign() * x.abs().log1p(); }

inline Tensor Symexp(const Tensor& x) { return x.sign() * x.abs().expm1(); }

// Returns the squared error summed over the last axis. `prediction` is in symlog space, and
// `target` is not.
inline Tensor SymlogSquaredError(const Tensor& prediction, const Tensor& target) {
  return (prediction - Symlog(target)).square().sum(-1);
}

}  // namespace dreamweir::nn
