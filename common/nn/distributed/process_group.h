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
  std::string host = "127.0.0.1";  // Where the other ranks reach this one.
  torch::Device device = torch::kCPU;
  absl::Duration timeout = absl::Minutes(1);  // For joining, and for each later call.
};

// Meets the other ranks through `store`, and throws if they do not all come. Tensors on the CPU
// travel by c10d's Gloo backend, and those on a GPU by its NCCL backend.
std::unique_ptr<Collective> JoinProcessGroup(const c10::intrusive_ptr<c10d::Store>& store,
                                             const Membership& membership);

}  // namespace dreamweir::nn
