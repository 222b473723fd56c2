#include "common/nn/core/device.h"

#include "common/nn/core/streams.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {
namespace {

auto Lacks(const std::string& words) {
  return FailsWith(absl::StatusCode::kFailedPrecondition, words);
}

TEST(DeviceTest, WithoutAGpuCudaFailsAndAutoSaysWhy) {
  const absl::Status none = absl::FailedPreconditionError("no driver");
  EXPECT_THAT(nn::ChooseDevice("learners.device", "cuda", {}, none),
              Lacks("learners.device is cuda, but no driver"));
  EXPECT_THAT(nn::ChooseDevice("learners.device", "auto", {0, true}, none), Lacks("no driver"));
  const nn::DeviceChoice choice = Must(nn::ChooseDevice("learners.device", "auto", {}, none));
  EXPECT_TRUE(choice.device.is_cpu());
  EXPECT_THAT(choice.description, AllOf(HasSubstr("CPU"), HasSubstr("no driver")));
}

TEST(DeviceTest, ProcessesTakeTheGpusInTurnUnlessTheyNameOne) {
  const std::vector<nn::gpu::Gpu> gpus = {{"A100", "first"}, {"H100", "second"}};
  const nn::DeviceChoice choice = Must(nn::ChooseDevice("", "auto", {3}, gpus));
  EXPECT_EQ(choice.device, torch::Device(torch::kCUDA, 1));
  EXPECT_EQ(choice.identity, "second");
  EXPECT_EQ(choice.description, "GPU 1 (H100)");
  EXPECT_THAT(nn::ChooseDevice("", "cuda", {2, true}, gpus), Lacks("no GPU 2"));
  EXPECT_TRUE(Must(nn::ChooseDevice("", "cpu", {}, gpus)).device.is_cpu());
}

TEST(DeviceTest, RanksNeedAGpuEachOrNone) {
  EXPECT_TRUE(nn::CheckPlacement({"cpu", "cpu"}).ok());
  EXPECT_TRUE(nn::CheckPlacement({"a", "b"}).ok());
  EXPECT_THAT(nn::CheckPlacement({"a", "b", "b"}),
              Lacks("learner-1 and learner-2 took the same GPU"));
  EXPECT_THAT(nn::CheckPlacement({"a", "cpu"}), Lacks("learner-1 has none"));
  EXPECT_THAT(nn::CheckPlacement({"cpu", "a"}), Lacks("learner-0 has none"));
}

TEST(CourierTest, ParcelsOutliveTheBuffersThatTheyWentThroughAndImagesStayBytes) {
  nn::AsyncCopier copier(torch::kCPU);
  std::vector<Tensor> sent;
  std::vector<nn::AsyncCopier::PendingTensors> parcels;
  for (const int64_t rows : {2, 2, 2, 5}) {
    sent.push_back(torch::randint(256, {rows, 3, 4}, torch::kUInt8).transpose(0, 1));
    parcels.push_back(copier.Upload({{"image", sent.back()}}));
  }
  for (size_t i = 0; i < sent.size(); ++i) {
    const Tensor image = parcels[i].Open().at("image");
    EXPECT_TRUE(image.is_contiguous() && image.dtype() == torch::kUInt8 && image.equal(sent[i]));
    EXPECT_TRUE(nn::View(copier.Download(parcels[i]).at("image")).equal(sent[i]));
  }
}

}  // namespace
}  // namespace dreamweir::test
