#pragma once

#include <initializer_list>

#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// Prepares copies of layers for one loop, which must apply each exactly `steps` times to `batch`
// rows. Each then rounds or transposes its weight once, and computes the weight's gradient as one
// product after the loop. That moves less memory than a product for each step, and avoids a running
// sum in bfloat16. The plain path's layers stay as they are.
void PrepareForLoop(std::initializer_list<Layer*> layers, std::initializer_list<Mlp*> networks,
                    int64_t steps, int64_t batch);

}  // namespace dreamweir::nn
