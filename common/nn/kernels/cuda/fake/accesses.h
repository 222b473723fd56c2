#pragma once

#include <string_view>
#include <vector>

#include "common/nn/kernels/cuda/kernels.h"

namespace dreamweir::nn::gpu::fake {

// Lists the memory that one launch of a hand-written kernel reads or writes.
struct Accesses {
  struct Range {
    const void* start;  // It is null for an optional argument that is left out.
    int64_t bytes;
  };

  std::string_view kernel;
  std::vector<Range> ranges;
};

// Returns what `kernel` accesses when it is launched with `items` and `width`.
Accesses AccessesOf(const AnyKernel& kernel, int64_t items, int64_t width);

}  // namespace dreamweir::nn::gpu::fake
