#include "common/run/checkpoints.h"

#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

class CheckpointsTest : public ::testing::Test {
 protected:
  CheckpointsTest() { Must(run_.Create()); }
  void Write(int64_t updates) { Must(WriteCheckpoint(run_, {{{"a", Numbers({1})}}, updates}, 2)); }
  void Damage(int64_t updates) { std::filesystem::resize_file(run_.checkpoint(updates), 20); }
  int64_t Newest() {
    return Must(ReadNewestCheckpoint(run_)).value_or(Weights{.updates = -1}).updates;
  }

  TemporaryDirectory directory_;
  RunDirectory run_{directory_.path()};
};

TEST_F(CheckpointsTest, OnlyTheNewestAreKept) {
  EXPECT_EQ(Newest(), -1);
  for (const int64_t updates : {9, 10, 11}) Write(updates);
  EXPECT_THAT(run_.checkpoints(), ElementsAre(run_.checkpoint(11), run_.checkpoint(10)));
  EXPECT_EQ(Newest(), 11);
}

TEST_F(CheckpointsTest, ADamagedOneIsPassedOverAndCrowdsOutNoGoodOne) {
  Write(10);
  Write(20);
  Damage(20);
  EXPECT_EQ(Newest(), 10);
  Write(15);
  EXPECT_EQ(Newest(), 15);
  EXPECT_TRUE(Exists(run_.checkpoint(10)));
}

TEST_F(CheckpointsTest, TrainingDoesNotSilentlyStartOverIfAllAreDamaged) {
  Write(10);
  Damage(10);
  EXPECT_THAT(ReadNewestCheckpoint(run_),
              FailsWith(absl::StatusCode::kDataLoss, "update-000000000010"));
}

TEST_F(CheckpointsTest, AFlippedBitInTheNewestsVersionIsDamageToo) {
  Write(10);
  Write(20);
  std::string bytes = Must(ReadFile(run_.checkpoint(20)));
  constexpr std::string_view kKey = R"("format_version":")";
  bytes[bytes.find(kKey) + kKey.size()] ^= 2;
  Must(WriteFileAtomically(run_.checkpoint(20), bytes));
  EXPECT_EQ(Newest(), 10);
}

}  // namespace
}  // namespace dreamweir::test
