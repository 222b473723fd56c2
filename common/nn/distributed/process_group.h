#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "common/nn/distributed/collective.h"

namespace dreamweir::nn {

struct Membership {
  int rank = 0;
  int size = 1;
  std::string host = "127.0.0.1";  // The other ranks reach this one at this address.
  torch::Device device = torch::kCPU;
  absl::Duration timeout = absl::Minutes(1);  // Limits joining, and each later call.
};

// Connects to the other ranks through `store`, and throws if they do not all join in time. The
// group uses c10d's Gloo backend for CPU tensors and its NCCL backend for GPU tensors.
std::unique_ptr<Collective> JoinProcessGroup(const c10::intrusive_ptr<c10d::Store>& store,
                                             const Membership& membership);

}  // namespace dreamweir::nn
