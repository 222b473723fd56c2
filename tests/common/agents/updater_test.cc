// Capture, replay and the checks at a learner's start, with a stand-in for CUDA graphs.
#include "common/agents/rehearsal.h"
#include "tests/support/dreamer.h"
#include "tests/support/host_graphs.h"
#include "tests/support/ranks.h"

namespace dreamweir::test {
namespace {

using nn::fused::Path;

// Not a Dreamer: moves a vector towards the mean of a batch's rewards and noise. `flaw` spoils it.
class Averager final : public agents::Trainer {
 public:
  enum class Flaw { kNone, kCountsOnTheHost, kReadsBack, kDriftsOnlyOnce };

  Averager(nn::Collective& ranks, Flaw flaw) : ranks_(ranks), flaw_(flaw) {}

  int64_t rows_per_sequence() const override { return 7; }
  int64_t parameter_count() const override { return 1; }
  const Tensors& policy_weights() const override { return state_; }
  const Tensors& model_weights() const override { return state_; }
  const Tensors& state() const override { return state_; }

  Result Update(const agents::Batch& batch, const nn::Noise& noise) override {
    const Tensor target = batch.rows.at(column::kReward).mean() +
                          noise.Draw("x", nn::Noise::Kind::kNormal, {}, 1).mean();
    if (flaw_ == Flaw::kCountsOnTheHost) target.add_(++calls_);
    if (flaw_ == Flaw::kReadsBack) target.add_(target.item<double>());
    if (flaw_ != Flaw::kDriftsOnlyOnce || ++calls_ == 1) state_.at("drift").add_(1e-8);
    ranks_.Sum(target);
    return {{{"mean", state_.at("mean").lerp_(target, 0.5)}}};
  }

 private:
  nn::Collective& ranks_;
  Flaw flaw_;
  int calls_ = 0;
  Tensors state_ = {{"mean", torch::zeros({})}, {"drift", torch::zeros(100)}};
};

class UpdaterTest : public ::testing::Test {
 protected:
  UpdaterTest() { nn::fused::SetPath(Path::kPlain); }
  ~UpdaterTest() override { nn::fused::SetPath(nn::fused::BestPath()); }

  // The state and the results after three updates, of which the second is not finite on rank 0.
  Tensors Train(nn::Collective& ranks, bool graphs) const {
    const auto updater = agents::MakeUpdater(spec_, RichSpaces(), torch::kCPU, ranks);
    if (graphs)
      Must(agents::Rehearse(*updater, spec_, RichSpaces(), {.recorder = MakeHostRecorder()}));
    EXPECT_EQ(updater->uses_graphs(), graphs);
    Tensors results = updater->trainer().state();
    for (const uint64_t seed : {5, 6, 7}) {
      const agents::Batch batch = ShareOf(RichBatch(spec_, seed), ranks);
      if (seed == 6 && ranks.rank() == 0) batch.rows.at(column::kReward).fill_(NAN);
      const int64_t count = 6 / ranks.size();
      const auto [metrics, states, priorities] =
          updater->Update(batch, nn::SeededNoise(seed, ranks.rank() * count, count));
      results[absl::StrCat("skipped ", seed)] = metrics.at("skipped");
      results[absl::StrCat("deter ", seed)] = states.at("deter");
      results[absl::StrCat("priorities ", seed)] = priorities;
    }
    return results;
  }

  // What each of 2 ranks is told, when the second has `flaw` or a kernel that fails.
  std::vector<absl::Status> Rehearse(Averager::Flaw flaw, const absl::Status& kernels = {}) const {
    nn::fused::SetPath(nn::fused::BestPath());
    return OnRanks(2, [&](nn::Collective& ranks) {
      const bool second = ranks.rank() == 1;
      agents::Updater updater(
          [&](nn::Collective& group) {
            return std::make_unique<Averager>(group, second ? flaw : Averager::Flaw::kNone);
          },
          ranks, torch::kCPU);
      absl::Status status = agents::Rehearse(
          updater, spec_, RichSpaces(), {second ? kernels : absl::OkStatus(), MakeHostRecorder()});
      EXPECT_EQ(updater.uses_graphs(), status.ok());
      EXPECT_EQ(nn::fused::CurrentPath() == Path::kPlain, !status.ok());
      const Tensor& mean = updater.trainer().state().at("mean");
      EXPECT_EQ(mean.item<double>(), 0);
      updater.Update(ShareOf(RichBatch(spec_, 0), ranks), nn::SeededNoise(0, 0, 3));
      EXPECT_NE(mean.item<double>(), 0);
      return status;
    });
  }

  const v1::ExperimentSpec spec_ =
      TinySpec({"learners={batch_size: 6, bucket_size: 8KiB}", "replay.selector=prioritized"});
};

auto Says(const std::string& words) { return FailsWith(absl::StatusCode::kInternal, words); }

TEST_F(UpdaterTest, ReplaysGiveExactlyWhatEagerUpdatesGive) {
  for (const int size : {1, 2, 3}) {
    const auto eager = OnRanks(size, [&](nn::Collective& ranks) { return Train(ranks, false); });
    const auto replayed = OnRanks(size, [&](nn::Collective& ranks) { return Train(ranks, true); });
    for (int rank = 0; rank < size; ++rank) {
      EXPECT_TRUE(CloseOverall(replayed[rank], eager[rank], 0)) << rank << " of " << size;
      EXPECT_EQ(replayed[rank].at("optimizer/steps").item<int64_t>(), 2);
    }
  }
}

TEST_F(UpdaterTest, AnyTrainerCanBeCaptured) {
  EXPECT_THAT(Rehearse(Averager::Flaw::kNone), ElementsAre(absl::OkStatus(), absl::OkStatus()));
}

TEST_F(UpdaterTest, AKernelThatFailsOnOneRankSendsAllDownThePlainPath) {
  EXPECT_THAT(Rehearse(Averager::Flaw::kNone, absl::InternalError("off by 3")),
              ElementsAre(Says("on learner-1"), Says("off by 3")));
}

TEST_F(UpdaterTest, SoDoesAnUpdateThatCannotBeCaptured) {
  EXPECT_THAT(Rehearse(Averager::Flaw::kReadsBack),
              ElementsAre(Says("on learner-1"), Says("cannot be captured")));
}

TEST_F(UpdaterTest, SoDoesAReplayThatDiffers) {
  EXPECT_THAT(Rehearse(Averager::Flaw::kCountsOnTheHost), ::testing::Each(Says("in a replay")));
  EXPECT_THAT(Rehearse(Averager::Flaw::kDriftsOnlyOnce),
              ElementsAre(Says("on learner-1"), Says("drift differs")));
}

}  // namespace
}  // namespace dreamweir::test
