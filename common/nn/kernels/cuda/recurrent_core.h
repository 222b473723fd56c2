#pragma once

#include "common/nn/layers/recurrent_core.h"

namespace dreamweir::nn::gpu {

// Does what fused::ScanRecurrentCore() does, with one product and one kernel for each step in each
// direction.
Tensor ScanRecurrentCore(Cell cell, const Tensor& projected, const Layer& recurrent,
                         const Tensor& is_first, const Tensor& state);

}  // namespace dreamweir::nn::gpu
