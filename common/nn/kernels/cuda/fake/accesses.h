#pragma once

#include <string_view>
#include <vector>

#include "common/nn/kernels/cuda/kernels.h"

namespace dreamweir::nn::gpu::fake {

// The memory that a launch of a hand-written kernel reads or writes.
struct Accesses {
  struct Range {
    const void* start;  // Null for an argument that is left out.
    int64_t bytes;
  };

  std::string_view kernel;
  std::vector<Range> ranges;
};

// `items` and `width` are the launch's.
Accesses AccessesOf(const AnyKernel& kernel, int64_t items, int64_t width);

}  // namespace dreamweir::nn::gpu::fake
