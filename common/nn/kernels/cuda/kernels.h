// Lists the GPU kernels. They also compile for the host, where the tests run them.
#pragma once

#include <variant>

#include "common/nn/kernels/cuda/functors/cells.h"
#include "common/nn/kernels/cuda/functors/group_norm.h"
#include "common/nn/kernels/cuda/functors/laprop.h"
#include "common/nn/kernels/cuda/functors/norm.h"
#include "common/nn/kernels/cuda/functors/pixels.h"
#include "common/nn/kernels/cuda/functors/sampling.h"
#include "common/nn/kernels/cuda/functors/two_hot.h"

namespace dreamweir::nn::gpu {

using AnyKernel = std::variant<NormForward, NormBackward, Both<NormForward>, Both<NormBackward>,
                               GruForward, GruBackward, LstmForward, LstmBackward, GroupNormSums,
                               GroupNormTotals, GroupNormApply, ScaleBytes, SigmoidPixels,
                               PixelError, SampleForward, SampleBackward, TwoHotMean, TwoHotLoss,
                               PieceSquares, TensorSquares, LaPropSchedule, LaPropUpdate, Uniform>;

template <typename Kernel>
inline constexpr bool kTakesTeam = !std::is_invocable_v<Kernel, int64_t>;

// Launches `kernel` on `stream`, a cudaStream_t, and returns CUDA's error message or null. `width`
// is roughly how many elements a team shares. It is defined in launch.cu.
const char* LaunchOnStream(const AnyKernel& kernel, int64_t items, int64_t width, void* stream);
// Emulates LaunchOnStream() on the calling thread, with the same blocks and reductions.
void LaunchOnHost(const AnyKernel& kernel, int64_t items, int64_t width);

}  // namespace dreamweir::nn::gpu
