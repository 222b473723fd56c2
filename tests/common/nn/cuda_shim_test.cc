#include "common/nn/kernels/cuda/cuda_shim.h"

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

namespace shim = nn::gpu::shim;

TEST(CudaShimTest, AMissingBarrierGivesAWrongValue) {
  for (const bool waits : {true, false}) {
    float from_last = 0, seen = 0;
    shim::RunGrid({{1}, {64}}, [&] {
      const float neighbour = shim::__shfl_xor_sync(~0u, static_cast<float>(shim::threadIdx.x), 4);
      if (shim::threadIdx.x == 63) from_last = neighbour;
      if (waits) shim::__syncthreads();
      if (shim::threadIdx.x == 0) seen = from_last;
    });
    EXPECT_EQ(seen, waits ? 59 : 0);
  }
}

TEST(CudaShimTest, AShuffleWaitsOnlyForTheLanesOfItsMask) {
  float seen = 0;
  const auto shuffle = [&](unsigned mask, int distance) {
    shim::RunGrid({{1}, {32}}, [&] {
      if (shim::threadIdx.x / 4 != 1) return;
      seen = shim::__shfl_xor_sync(mask, static_cast<float>(shim::threadIdx.x), distance);
    });
  };
  shuffle(0xf0, 2);
  EXPECT_EQ(seen, 5);
  EXPECT_THROW(shuffle(0xff, 2), std::logic_error);
  EXPECT_THROW(shuffle(0xf0, 4), std::logic_error);
}

TEST(CudaShimTest, ThreadsThatPartWaysAreAnError) {
  for (const unsigned some : {5, 32}) {
    const auto thread = [&] {
      if (shim::threadIdx.x < some) shim::__syncthreads();
    };
    EXPECT_THROW(shim::RunGrid({{1}, {64}}, thread), std::logic_error);
  }
}

}  // namespace
}  // namespace dreamweir::test
