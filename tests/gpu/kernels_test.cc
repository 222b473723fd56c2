// Kernels, streams and memory.
#include <set>

#include "common/nn/kernels/cuda/checks.h"
#include "tests/gpu/gpu_test.h"
#include "tests/support/dreamer.h"

namespace dreamweir::test {
namespace {

TEST_F(GpuTest, EachKernelMatchesItsPlainTwin) {
  for (const auto& [name, status] : nn::gpu::CheckKernels(gpu_))
    EXPECT_EQ(status, absl::OkStatus()) << name;
}

TEST_F(GpuTest, AnUpdateMatchesTheCpus) {
  const auto spec = TinySpec({"learners.precision=float32"});
  EXPECT_COMPUTED(CloseOverall(MetricsAndGradients(spec, gpu_), MetricsAndGradients(spec), 1e-2));
}

TEST_F(GpuTest, Bfloat16StaysCloseToFloat32) {
  if (!ComputesValues()) GTEST_SKIP() << "it only compares values";
  ExpectCloseInBfloat16(
      MetricsAndGradients(TinySpec({"learners={batch_size: 16, precision: bfloat16}"}), gpu_),
      MetricsAndGradients(TinySpec({"learners={batch_size: 16, precision: float32}"}), gpu_));
}

TEST_F(GpuTest, AfterAFailedCaptureMemoryIsStillFreed) {
  if (is_fake_) GTEST_SKIP() << "it is about CUDA's allocator";
  nn::Recording recording(alone_);
  EXPECT_ANY_THROW(recording.Capture(*nn::gpu::MakeGraphRecorder(),
                                     [&] { torch::ones(1, gpu_).item<float>(); }));
  nn::AsyncCopier copier(gpu_);
  std::set<void*> addresses;
  for (int i = 0; i < 50; ++i) {
    const Tensor image = copier.Upload({{"image", torch::ones({1 << 22})}}).Open().at("image");
    EXPECT_COMPUTED(image.sum().item<float>() == 1 << 22);
    addresses.insert(image.data_ptr());
  }
  EXPECT_LT(addresses.size(), 10);
}

TEST_F(GpuTest, UploadsArriveWholeWhileTheGpuIsBusy) {
  if (is_fake_) GTEST_SKIP() << "it is about streams that run at once";
  nn::AsyncCopier copier(gpu_);
  const Tensor busy = torch::ones({4096, 4096}, gpu_);
  std::vector<Tensor> means;
  for (int i = 0; i < 20; ++i) {
    const auto pending = copier.Upload({{"image", torch::full({1 << 24}, i, torch::kUInt8)}});
    busy.mm(busy);
    means.push_back(pending.Open().at("image").mean(torch::kFloat64));
  }
  EXPECT_COMPUTED(CloseEach(torch::stack(means).cpu(), torch::arange(20), 1e-9));
}

}  // namespace
}  // namespace dreamweir::test
