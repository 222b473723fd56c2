// launch.cu, compiled for the CPU.
#include "common/nn/kernels/cuda/launch.cu"  // NOLINT(bugprone-suspicious-include)
