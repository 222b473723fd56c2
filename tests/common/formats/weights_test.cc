#include "common/formats/weights.h"

#include "common/formats/safetensors.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

std::string Encoded() {
  return EncodeWeights({{{"a", Numbers({1, 2})}, {"b/c", Numbers({3})}}, 7, 90});
}

TEST(WeightsTest, SurviveTheRoundTrip) {
  const Weights weights = Must(DecodeWeights(Encoded()));
  EXPECT_THAT(ValuesOf<int64_t>(weights.arrays.at("a")), ElementsAre(1, 2));
  EXPECT_THAT(ValuesOf<int64_t>(weights.arrays.at("b/c")), ElementsAre(3));
  EXPECT_EQ(weights.updates, 7);
  EXPECT_EQ(weights.env_steps, 90);
}

TEST(WeightsTest, EveryCutAndEveryFlippedBitIsNoticed) {
  const std::string whole = Encoded();
  for (size_t i = 0; i < whole.size(); ++i) {
    EXPECT_TRUE(absl::IsDataLoss(DecodeWeights(whole.substr(0, i)).status())) << i;
    std::string damaged = whole;
    damaged[i] ^= 1;
    EXPECT_FALSE(DecodeWeights(damaged).ok()) << i;
  }
}

TEST(WeightsTest, ALaterFormatIsNotTakenForDamage) {
  Safetensors file = Must(DecodeSafetensors(Encoded()));
  file.metadata.at("format_version") = "2";
  EXPECT_THAT(DecodeWeights(EncodeSafetensors(file.arrays, file.metadata)),
              FailsWith(absl::StatusCode::kFailedPrecondition, "later"));
}

}  // namespace
}  // namespace dreamweir::test
