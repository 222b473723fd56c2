#include "common/evaluation/dream_metrics.h"

#include "tests/support/dreams.h"

namespace dreamweir::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pair;

// In the real episodes, every pixel grows by the action. The reward is the action, and an episode
// terminates at a brightness of 6. This model adds `drift` to the pixels and to the reward.
class Counter final : public dreams::WorldModel {
 public:
  explicit Counter(int drift) : drift_(drift) {}

  int64_t context_frames() const override { return 2; }
  torch::Device device() const override { return torch::kCPU; }
  absl::Status Load(const Arrays& /*weights*/) override { return absl::OkStatus(); }

  Tensors Begin(std::span<const Spawn> spawns) override {
    std::vector<Tensor> frames;
    frames.reserve(spawns.size());
    for (const Spawn& spawn : spawns) frames.push_back(nn::View(spawn.rows.at(kImage))[-1]);
    begun += std::ssize(spawns);
    return {{"state", torch::stack(frames)}};
  }

  Tensors Step(const Tensors& inputs, const nn::Noise& /*noise*/, bool /*details*/) override {
    const Tensor growth = inputs.at(kAction) + drift_;
    const Tensor frame = (inputs.at("state") + growth.view({-1, 1, 1, 1})).to(torch::kUInt8);
    return {{"state", frame},
            {kImage, frame},
            {column::kReward, growth.to(torch::kFloat32)},
            {column::kIsTerminal, (frame.flatten(1).amax(1) >= 6).to(torch::kUInt8)}};
  }

  int64_t begun = 0;

 private:
  int drift_;
};

// Plays episodes with the actions 1, 2, 0 and 3 in the second of two environments.
std::map<std::string, double> Measure(Counter& model, int episodes = 1, bool signs = false) {
  const Spaces spaces{{{"image", {DType::kUint8, {2, 2, 1}}}},
                      {{"keys", ActionSpace::Discrete(4)}}};
  v1::DreamSpec spec;
  spec.set_horizon(3);
  spec.mutable_diffusion()->mutable_reward_end()->set_signs(signs);
  evaluation::DreamMetrics metrics(model, spec, spaces, 0);
  const std::vector<int> actions = {1, 2, 0, 3, 0}, shades = {0, 1, 3, 3, 6};
  for (int step = 0; step < 5 * episodes; ++step) {
    const int t = step % 5;
    Arrays rows = BlankRows(spaces, 2);
    rows[kAction] = Array({DType::kInt64, {2}});
    const auto set = [&](const char* name, int value) { nn::View(rows.at(name))[1].fill_(value); };
    set(kImage, shades[t]);
    set(kAction, actions[t]);
    set(column::kReward, t > 0 ? actions[t - 1] : 0);
    set(column::kIsFirst, t == 0 ? 1 : 0);
    for (const char* flag : {column::kIsLast, column::kIsTerminal}) set(flag, t == 4 ? 1 : 0);
    Must(metrics.OnStep({t, {{1, step / 5, t == 4}}, rows, {}, {}}));
  }
  return Must(metrics.Measure({}));
}

auto Figure(const char* name, double value) { return Pair(name, DoubleNear(value, 1e-6)); }

TEST(DreamMetricsTest, ATrueModelHasNoError) {
  Counter model(0);
  EXPECT_THAT(
      Measure(model),
      ElementsAre(Figure("ends_predicted", 1), Figure("false_ends", 0), Figure("reward_error", 0),
                  Figure("reward_r2", 1), Figure("rollout_error", 0),
                  Figure("rollout_error_if_still", (1 + 3 + 3 + 3) / 4.0 / 255),
                  Figure("step_error", 0), Figure("step_error_if_still", 6 / 4.0 / 255)));
  EXPECT_THAT(Measure(model, 1, /*signs=*/true), Contains(Figure("reward_error", 3 / 4.0)));
}

TEST(DreamMetricsTest, AnErrorGrowsAlongARolloutAndNotOverSingleSteps) {
  Counter model(3);
  EXPECT_THAT(Measure(model),
              ::testing::IsSupersetOf({Figure("step_error", 3.0 / 255),
                                       Figure("rollout_error", (3 + 6 + 9 + 3) / 4.0 / 255),
                                       Figure("reward_error", 3), Figure("reward_r2", 1 - 9 / 1.25),
                                       Figure("false_ends", 2 / 3.0)}));
}

TEST(DreamMetricsTest, ManyEpisodesCostNoMorePredictions) {
  Counter model(0);
  const auto figures = Measure(model, 1000);
  EXPECT_EQ(model.begun, 512 + 32);
  EXPECT_EQ(figures.at("rollout_error"), 0);
  EXPECT_NEAR(figures.at("step_error_if_still") * 255, 1.5, 0.2);
}

}  // namespace
}  // namespace dreamweir::test
