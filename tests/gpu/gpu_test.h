// The tests of this folder run on a real GPU, on the fake one of a build without CUDA, and under
// the null runtime. Without any of those they are skipped.
#pragma once

#include <cstdlib>

#include "common/nn/core/streams.h"
#include "common/nn/kernels/cuda/runtime.h"
#include "tests/end_to_end/harness.h"
#include "tests/support/tensors.h"

// An expectation of values that a GPU has computed. They are still computed under the null runtime.
#define EXPECT_COMPUTED(condition)                                     \
  EXPECT_TRUE(ComputesValues() ? ::testing::AssertionResult(condition) \
                               : (static_cast<void>(condition), ::testing::AssertionSuccess()))

namespace dreamweir::test {

inline bool ComputesValues() { return std::getenv("DREAMWEIR_NULL_CUDA") == nullptr; }

inline Tensors OnHost(const Tensors& tensors) { return nn::ToTensors(nn::ToArrays(tensors)); }

class GpuTest : public RunTest {
 protected:
  void SetUp() override {
    const auto gpus = nn::gpu::ListGpus();
    if (!gpus.ok()) GTEST_SKIP() << gpus.status().message();
    count_ = static_cast<int>(gpus->size());
    is_fake_ = gpus->front().uuid.starts_with("fake");
    // The last, so that whatever takes GPU 0 for granted fails.
    gpu_ = {torch::kCUDA, static_cast<c10::DeviceIndex>(count_ - 1)};
    nn::gpu::Use(gpu_);
  }
  void TearDown() override {
    nn::fused::SetPath(nn::fused::BestPath());
    nn::LimitWaitsForGpus(absl::InfiniteDuration());
  }

  torch::Device gpu_ = torch::kCUDA;
  nn::Collective alone_;
  int count_ = 0;
  bool is_fake_ = false;
};

class TwoGpusTest : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (count_ == 1) GTEST_SKIP() << "there is only one GPU";
  }
};

// For what would crash a real GPU or go unnoticed there, or would take it too long.
class FakeGpuTest : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!is_fake_ || count_ < 4) GTEST_SKIP() << "it needs four fake GPUs";
  }
};

}  // namespace dreamweir::test
