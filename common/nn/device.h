// Where and how a process computes.
#pragma once

#include <absl/status/statusor.h>
#include <torch/types.h>

#include <string_view>

namespace dreamweir::nn {

// For learners.device. Ranks take the GPUs in turn. FailedPrecondition if "cuda" cannot be had.
absl::StatusOr<torch::Device> ChooseDevice(std::string_view setting, int rank);

// Sets up the calling thread, and the process, for tensor work on `threads` threads, with the fused
// operations or their plain twins.
void PrepareForCompute(int threads, bool fused);

}  // namespace dreamweir::nn
