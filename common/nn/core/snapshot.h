#pragma once

#include "common/nn/core/streams.h"

namespace dreamweir::nn {

// Copies `weights` on their device, without waiting for it, so that another thread can download
// them while training goes on. With `rounds`, trained matrices and kernels are copied as bfloat16,
// in the form that WidenRounded() undoes.
AsyncCopier::PendingTensors SnapshotOnDevice(const Tensors& weights, bool rounds);

}  // namespace dreamweir::nn
