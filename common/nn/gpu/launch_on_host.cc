// launch.cu, compiled for the CPU.
#include "common/nn/gpu/launch.cu"  // NOLINT(bugprone-suspicious-include)
