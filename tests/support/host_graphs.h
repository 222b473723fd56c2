#pragma once

#include <memory>

#include "common/nn/recording.h"

namespace dreamweir::test {

// A stand-in for CUDA graphs: records the calling thread's LibTorch operations below autograd, and
// replays them on the same memory with the same scalars. So, as there, whatever the host computed
// is frozen; and reading a value back throws. It cannot see hand-written kernels: use the plain
// path.
std::unique_ptr<nn::GraphRecorder> MakeHostRecorder();

}  // namespace dreamweir::test
