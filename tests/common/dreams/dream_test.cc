// The dream as an environment, and the training of its model.
#include "common/dreams/dream.h"

#include "common/agents/runtime/env_loop.h"
#include "common/agents/runtime/synthetic_batch.h"
#include "common/config/experiment.h"
#include "common/config/loop_plan.h"
#include "common/dreams/registry.h"
#include "common/formats/weights.h"
#include "common/nn/kernels/cpu/images/image_engine.h"
#include "tests/support/dreams.h"
#include "tests/support/ranks.h"
#include "tests/support/tensors.h"

namespace dreamweir::test {
namespace {

using nn::fused::Path;

TEST(DreamTest, EachEnvironmentOpensWithItsSpawnAndRespawnsAlone) {
  TinyDream tiny({"dream.diffusion.reward_end.enabled=false"});
  const auto model = tiny.MakeModel();
  dreams::Dream dream(
      *model, tiny.spaces,
      dreams::InTurn({tiny.MakeSpawn(3, 10), tiny.MakeSpawn(1, 20), tiny.MakeSpawn(2, 30)}),
      {.count = 2, .horizon = 2});
  std::string kinds[2];
  std::vector<int> shades[2];
  for (int t = 0; t < 7; ++t) {
    const Arrays rows = Must(t == 0 ? dream.Reset() : dream.Step(NoKeys(2)));
    for (const int i : {0, 1}) {
      const auto is = [&](const char* flag) { return rows.at(flag).values<uint8_t>()[i] != 0; };
      kinds[i] += is(column::kIsFirst) ? "[" : "";
      kinds[i] += is(column::kIsContext) ? "c" : is(column::kIsLast) ? "]" : "-";
      shades[i].push_back(rows.at(kImage).row<uint8_t>(i)[0]);
      EXPECT_FALSE(is(column::kIsTerminal));
    }
  }
  EXPECT_EQ(kinds[0], "[cc--][cc");
  EXPECT_EQ(kinds[1], "[--][c--]");
  using ::testing::_;
  EXPECT_THAT(shades[0], ElementsAre(10, 11, 12, _, _, 10, 11));
  EXPECT_THAT(shades[1], ElementsAre(20, _, _, 30, 31, _, _));
  EXPECT_EQ(dream.frames(), 6);
}

TEST(DreamTest, ASpawnStaysWithinItsEpisode) {
  const TinyDream tiny;
  Arrays stream = BlankRows(tiny.spaces, 8);
  stream.merge(NoKeys(8));
  nn::View(stream.at(column::kReward)).copy_(torch::arange(8));
  stream.at(column::kIsFirst).values<uint8_t>()[2] =
      stream.at(column::kIsLast).values<uint8_t>()[6] = 1;
  const Spawn spawn = SpawnAt(stream, tiny.spaces, 3, 4);
  EXPECT_THAT(ValuesOf<float>(spawn.rows.at(column::kReward)), ElementsAre(2, 3));
  EXPECT_EQ(spawn.recorded_actions.at(kAction).rows(), 3);
}

TEST(DreamTest, RefusesAnActionOutsideItsSpace) {
  TinyDream tiny;
  const auto model = tiny.MakeModel();
  dreams::Dream dream(*model, tiny.spaces, dreams::InTurn({tiny.MakeSpawn(1, 0)}), {});
  Must(dream.Reset());
  Arrays actions = NoKeys(1);
  actions.at(kAction).values<int64_t>()[1] = 2;
  EXPECT_THAT(dream.Step(actions).status(), IsRefused("action/keys must be from 0 to 1, not 2"));
  EXPECT_THAT(dream.Step(NoKeys(2)).status(), IsRefused("must be I64[1,3]"));
}

TEST(DreamTest, TheRewardModelIsBurntInOnTheSpawnAndEndsEpisodes) {
  TinyDream tiny({"dream.diffusion.reward_end.signs=true"});
  const auto model = tiny.MakeModel();
  const c10::InferenceMode inference;
  const Tensor memory =
      model->Begin(std::array{tiny.MakeSpawn(3, 10), tiny.MakeSpawn(3, 200), tiny.MakeSpawn(1, 10)})
          .at("state/memory");
  EXPECT_FALSE(CloseOverall(memory[0], memory[1]));
  EXPECT_EQ(memory[2].abs().sum().item<double>(), 0);

  dreams::Dream dream(*model, tiny.spaces, dreams::InTurn({tiny.MakeSpawn(1, 0)}), {.count = 64});
  Must(dream.Reset());
  const Tensors rows = nn::ToTensors(Must(dream.Step(NoKeys(64))));
  EXPECT_TRUE(rows.at(column::kIsLast).equal(rows.at(column::kIsTerminal)));
  EXPECT_THAT(rows.at(column::kIsLast).sum().item<int>(),
              AllOf(::testing::Gt(0), ::testing::Lt(64)));
  EXPECT_TRUE(std::get<0>(torch::_unique(rows.at(column::kReward), /*sorted=*/true))
                  .equal(torch::tensor({-1.f, 0.f, 1.f})));
}

TEST(ImageEngineTest, TheFastOneAgreesWithThePlainOneAndReusesItsMemory) {
  const torch::NoGradGuard no_grad;
  Tensors weights;
  const nn::Scope scope(weights, 0);
  // Three groups, of which the second spans both parts.
  const auto norm = nn::GroupNorm::Adaptive(scope / "norm", 96, 7);
  const nn::Conv wide(scope / "wide", 96, 72, 3), shrink(scope / "shrink", 72, 19, 3, 1, 2);
  const nn::Conv enlarge(scope / "enlarge", 19, 5, 3), project(scope / "project", 96, 72, 1);
  const nn::SelfAttention attention(scope / "attention", 72);
  Perturb(weights, 0);
  const Tensor a = torch::randn({3, 13, 18, 40}) + 3, b = torch::randn({3, 13, 18, 56});
  const Tensor condition = torch::randn({3, 7});
  const auto run = [&](nn::ImageEngine& engine) {
    const Tensor x = engine.Stage(norm, wide, {a, b}, condition, engine.Convolve(project, {a, b}));
    return engine.UpsampleConv(enlarge, engine.Convolve(shrink, engine.Attend(attention, x)));
  };
  nn::ImageEngine plain;
  const Tensor expected = run(plain);
  for (const Path path : AllPaths()) {
    if (path < Path::kPortable) continue;
    OnPath(path, [&] {
      nn::fused::FastImageEngine fast;
      EXPECT_TRUE(CloseOverall(run(fast), expected));
      const int64_t bytes = fast.buffer_bytes();
      EXPECT_TRUE(CloseOverall(run(fast), expected));
      EXPECT_EQ(fast.buffer_bytes(), bytes);
    });
  }
}

TEST(ModelTrainerTest, TwoRanksLearnWhatOneDoes) {
  TinyDream tiny;
  const agents::Batch batch = tiny.MakeBatch(0);
  batch.rows.at(column::kIsFirst)[3][0] = 1;  // So that the ranks' masks differ.
  const auto train = [&](nn::Collective& ranks) {
    const auto trainer = tiny.MakeTrainer(ranks);
    const int64_t count = 4 / ranks.size();
    for (const int seed : {0, 1})
      trainer->Update(ShareOf(batch, ranks), nn::SeededNoise(seed, ranks.rank() * count, count));
    return trainer->model_weights();
  };
  EXPECT_TRUE(CloseOverall(OnRanks(2, train)[1], train(tiny.alone), 1e-3));
}

TEST(ModelTrainerTest, ResumesBitForBitWithTheFusedOptimizer) {
  TinyDream tiny;
  const auto whole = tiny.MakeTrainer(tiny.alone), resumed = tiny.MakeTrainer(tiny.alone);
  for (const int seed : {0, 1, 2, 3}) {
    if (seed == 2) Must(nn::Load(nn::ToArrays(whole->state()), resumed->state()));
    if (seed >= 2) resumed->Update(tiny.MakeBatch(seed), nn::SeededNoise(seed, 0, 4));
    whole->Update(tiny.MakeBatch(seed), nn::SeededNoise(seed, 0, 4));
  }
  EXPECT_EQ(Checksum(nn::ToArrays(resumed->state())), Checksum(nn::ToArrays(whole->state())));
}

TEST(ModelTrainerTest, NothingIsLearnedAcrossTheStartOfAnEpisode) {
  TinyDream tiny;
  const auto losses = [&](int start, int changed_row) {
    const agents::Batch batch = tiny.MakeBatch(0);
    batch.rows.at(column::kIsFirst).zero_()[start] = 1;
    if (changed_row >= 0) {
      batch.rows.at(kImage)[changed_row].bitwise_not_();
      batch.rows.at(kAction)[changed_row].neg_().add_(1);
    }
    return tiny.MakeTrainer(tiny.alone)->Update(batch, nn::SeededNoise(0, 0, 4)).metrics;
  };
  EXPECT_FALSE(CloseOverall(losses(0, 1), losses(0, -1), 1e-6));
  EXPECT_TRUE(CloseOverall(losses(2, 1), losses(2, -1), 0));
  EXPECT_TRUE(CloseOverall(losses(3, 2), losses(3, -1), 0));
}

TEST(ModelTrainerTest, Bfloat16GivesNearlyTheSameLosses) {
  const auto metrics = [](const std::string& precision) {
    TinyDream tiny({"dream.learners.precision=" + precision});
    return tiny.MakeTrainer(tiny.alone)
        ->Update(tiny.MakeBatch(0), nn::SeededNoise(0, 0, 4))
        .metrics;
  };
  EXPECT_TRUE(CloseOverall(metrics("bfloat16"), metrics("float32"), 0.1));
  EXPECT_FALSE(CloseOverall(metrics("bfloat16"), metrics("float32"), 1e-6));
}

class DreamingAgentTest : public ::testing::TestWithParam<const char*> {
 protected:
  const std::string agent_ = GetParam();
  TinyDream tiny_{{"agent=null", absl::StrCat("agent.", agent_, "=", Settings()),
                   "learners={batch_size: 4, sequence_length: 4}",
                   "dream.diffusion.reward_end.enabled=false"}};
  const v1::ExperimentSpec spec_ = config::AgentLoop(tiny_.spec).spec;

 private:
  std::string Settings() const {
    if (agent_ == "diamond") return "{widths: [4], memory_size: 5}";
    if (agent_ == "dreamer_v3")
      return "{size: 1m, deter: 16, width: 8, latents: 2, conv_multipliers: [2], "
             "imagination_horizon: 2}";
    return absl::StrCat("{network: {width: 8, memory_size: 5, conv_depths: [3]}",
                        agent_ == "r2d2" ? ", burn_in: 1, n_steps: 1, target_interval: 2}"
                                         : ", optimizer: {anneal_updates: 8}}");
  }
};
INSTANTIATE_TEST_SUITE_P(, DreamingAgentTest,
                         ::testing::Values("dreamer_v3", "diamond", "r2d2", "ppo", "impala",
                                           "option_critic", "dual_policy"),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(DreamingAgentTest, ContextRowsKeepTheirActionsAdvanceTheStateAndAreNoSteps) {
  const auto model = tiny_.MakeModel();
  const auto policy = agents::MakePolicy(spec_, tiny_.spaces);
  const auto burn_in = [&](int first_shade) {
    Spawn spawn = tiny_.MakeSpawn(3, 100);
    nn::View(spawn.rows.at(kImage))[0].narrow(0, 0, 5).fill_(first_shade);
    dreams::Dream dream(*model, tiny_.spaces, dreams::InTurn({spawn}), {});
    agents::EnvLoop env_loop(dream, *policy, agents::ActingMode::kCollect, 0);
    for (const int t : {0, 1, 2}) {
      const agents::EnvLoop::StepResult turn = Must(env_loop.Step());
      EXPECT_EQ(turn.steps, 0);
      if (t < 2)
        EXPECT_TRUE(nn::View(turn.rows.at(kAction))[0].equal(nn::View(spawn.rows.at(kAction))[t]));
    }
    const uint32_t state = Checksum(nn::ToArrays(env_loop.state()));
    EXPECT_EQ(Must(env_loop.Step()).steps, 1);
    return state;
  };
  EXPECT_NE(burn_in(0), burn_in(255));
}

TEST_P(DreamingAgentTest, ResumesBitForBit) {
  const auto make = [&] {
    return agents::MakeTrainer(spec_, tiny_.spaces, torch::kCPU, tiny_.alone);
  };
  const auto train = [&](agents::Trainer& trainer, int first, int count) {
    for (int seed = first; seed < first + count; ++seed)
      trainer.Update(agents::SyntheticBatch(spec_, tiny_.spaces, trainer, 4, seed),
                     nn::SeededNoise(seed, 0, 4));
    return EncodeWeights({nn::ToArrays(trainer.state())});
  };
  const auto resumed = make();
  const std::string half = train(*make(), 0, 3);
  Must(nn::Load(Must(DecodeWeights(half)).arrays, resumed->state()));
  const std::string whole = train(*make(), 0, 6);
  EXPECT_TRUE(train(*resumed, 3, 3) == whole);
  EXPECT_FALSE(half == whole);
}

TEST_P(DreamingAgentTest, MaskedRowsCarryNoLoss) {
  const auto gradient_norm = [&](bool carries_loss) {
    const auto trainer = agents::MakeTrainer(spec_, tiny_.spaces, torch::kCPU, tiny_.alone);
    const agents::Batch batch = agents::SyntheticBatch(spec_, tiny_.spaces, *trainer, 4, 0);
    batch.loss_mask.fill_(carries_loss);
    return trainer->Update(batch, nn::SeededNoise(0, 0, 4))
        .metrics.at("gradient_norm")
        .item<double>();
  };
  EXPECT_GT(gradient_norm(true), 0);
  EXPECT_EQ(gradient_norm(false), 0);
}

}  // namespace
}  // namespace dreamweir::test
