#include "common/config/experiment.h"
#include "common/envs/builtin/registry.h"
#include "tests/support/dreamer.h"

namespace dreamweir::test {
namespace {

class DreamerV3Test : public ::testing::Test {
 protected:
  std::unique_ptr<agents::Trainer> MakeTrainer() {
    return agents::MakeTrainer(spec_, spaces_, torch::kCPU, alone_);
  }
  agents::Trainer::Result Update(agents::Trainer& trainer, uint64_t seed) const {
    return trainer.Update(batch_, nn::SeededNoise(seed, 0, spec_.learners().batch_size()));
  }

  const v1::ExperimentSpec spec_ = TinySpec();
  const Spaces spaces_ = RichSpaces();
  nn::Collective alone_;
  agents::Batch batch_ = RichBatch(spec_, 0);
};

TEST_F(DreamerV3Test, PresetsHaveTheOfficialParameterCounts) {
  const auto count = [&](const std::string& size, const ArrayType& observation) {
    const auto spec = Must(
        config::ResolveExperiment({}, {"env.id=CartPole-v1", "agent.dreamer_v3.size=" + size}));
    const Spaces spaces{{{"observation", observation}}, {{"action", ActionSpace::Discrete(2)}}};
    return agents::MakeTrainer(spec, spaces, torch::kCPU, alone_)->parameter_count();
  };
  EXPECT_EQ(count("1m", {DType::kFloat32, {4}}), 637'381);
  EXPECT_EQ(count("12m", {DType::kUint8, {64, 64, 3}}), 10'490'564);
}

TEST_F(DreamerV3Test, DiscreteObservationsHaveACrossEntropy) {
  const Spaces spaces{
      .observations = {{"slots", {DType::kUint8, {5}}}, {"board", {DType::kUint8, {2, 2, 3}}}},
      .actions = {{"action", ActionSpace::Discrete(2)}},
      .discrete = {{"slots", {2, 3}}, {"board", {}}}};
  const auto spec = TinySpec({"agent.dreamer_v3.dense_boards=true"});
  const auto trainer = agents::MakeTrainer(spec, spaces, torch::kCPU, alone_);
  const agents::Batch batch = agents::SyntheticBatch(spec, spaces, *trainer, 4, 0, torch::kCPU);
  batch.rows.at("observation/slots").copy_(torch::tensor({0, 1, 0, 0, 1}));
  batch.rows.at("observation/board").fill_(255);
  const auto predictor = agents::MakePredictor(spec, spaces, torch::kCPU);
  for (const auto& [name, weight] : trainer->model_weights()) {
    if (name.starts_with("decoder/outputs/")) weight.detach().zero_();
  }
  Must(nn::Load(nn::ToArrays(trainer->model_weights()), predictor->weights()));
  const Tensors expected =
      predictor->Decode(agents::MakePolicy(spec, spaces)->InitialState({1})).observations;
  EXPECT_TRUE(
      CloseOverall(expected.at("slots")[0], 1 / torch::tensor({2.0F, 2.0F, 3.0F, 3.0F, 3.0F})));
  EXPECT_TRUE(CloseOverall(expected.at("board"), torch::full({1, 2, 2, 3}, 0.5)));

  const Tensors metrics = trainer->Update(batch, nn::SeededNoise(0, 0, 4)).metrics;
  EXPECT_NEAR(metrics.at("loss/reconstruction/slots").item<double>(), std::log(2 * 3), 1e-5);
  EXPECT_NEAR(metrics.at("loss/reconstruction/board").item<double>(), 12 * std::log(2), 1e-5);
}

TEST_F(DreamerV3Test, The2023RecipeStartsFromTheMeanOfBothFans) {
  const auto spec = Must(config::ResolveExperiment(
      {}, {"env.id=Catch-v0", "agent.dreamer_v3={recipe: 2023, size: xs}"}));
  const Spaces spaces{{{"state", {DType::kFloat32, {16}}}},
                      {{"action", ActionSpace::Discrete(64)}}};
  const Tensors weights = agents::MakePolicy(spec, spaces)->weights();
  EXPECT_NEAR(weights.at("encoder/vectors/0/weight").var().item<double>() * (16 + 1024) / 2, 1,
              0.05);
  EXPECT_NEAR(weights.at("actor/output/action/logits/weight").var().item<double>() * (256 + 64) / 2,
              1, 0.05);
}

TEST_F(DreamerV3Test, UpdatesMoveEveryParameterAndFitEveryObservation) {
  const auto trainer = MakeTrainer();
  const Tensors before = nn::ToTensors(nn::ToArrays(trainer->model_weights()));
  const Tensors first = Update(*trainer, 0).metrics;
  Tensors last;
  for (uint64_t seed = 1; seed < 40; ++seed) last = Update(*trainer, seed).metrics;
  for (const auto& [name, weight] : trainer->model_weights())
    EXPECT_FALSE(weight.equal(before.at(name))) << name;
  for (const auto& [name, type] : spaces_.observations) {
    const std::string loss = "loss/reconstruction/" + name;
    EXPECT_LT(last.at(loss).item<double>(), first.at(loss).item<double>()) << name;
  }
}

TEST_F(DreamerV3Test, FusedAndPlainUpdatesHaveTheSameGradients) {
  const Tensors plain = OnPath(nn::fused::Path::kPlain, [&] { return MetricsAndGradients(spec_); });
  for (const auto path : AllPaths())
    OnPath(path, [&] { EXPECT_TRUE(CloseOverall(MetricsAndGradients(spec_), plain, 1e-3)); });
}

TEST_F(DreamerV3Test, ThreadsThatShareTheSequencesGiveTheSameGradientsAndRepeat) {
  const auto spec = TinySpec({"learners={batch_size: 14, sequence_length: 11}"});
  const auto on_threads = [&, before = at::get_num_threads()](int threads) {
    at::set_num_threads(threads);
    Tensors results = MetricsAndGradients(spec);
    at::set_num_threads(before);
    return results;
  };
  const Tensors shared = on_threads(3);
  EXPECT_TRUE(CloseOverall(shared, on_threads(1), 1e-3));
  EXPECT_TRUE(CloseOverall(shared, on_threads(3), 0));
}

TEST_F(DreamerV3Test, ItsStateIsAllThatTrainingNeedsToGoOnExactly) {
  const auto original = MakeTrainer();
  for (const uint64_t seed : {0, 1, 2}) Update(*original, seed);
  const auto copy = MakeTrainer();
  Must(nn::Load(nn::ToArrays(original->state()), copy->state()));
  Update(*original, 3);
  Update(*copy, 3);
  EXPECT_TRUE(CloseOverall(copy->state(), original->state(), 0));
}

TEST_F(DreamerV3Test, AnUpdateThatIsNotFiniteChangesNoWeight) {
  const auto trainer = MakeTrainer();
  Update(*trainer, 0);
  const Tensors before = nn::ToTensors(nn::ToArrays(trainer->model_weights()));
  batch_.rows.at("observation/joints")[2].fill_(NAN);
  EXPECT_EQ(Update(*trainer, 1).metrics.at("skipped").item<double>(), 1);
  EXPECT_TRUE(CloseOverall(trainer->model_weights(), before, 0));
  for (const auto& [name, tensor] : trainer->state())
    EXPECT_TRUE(tensor.isfinite().all().item<bool>()) << name;
}

// With the same noise for both, so this checks how rows, actions and stored states line up.
TEST_F(DreamerV3Test, TheLearnerInfersTheStatesThatTheActorHad) {
  class Middle final : public nn::Noise {
    Tensor Generate(std::string_view /*name*/, Kind /*kind*/, torch::IntArrayRef leading,
                    int64_t width) const override {
      Shape shape = leading.vec();
      shape.insert(shape.end(), {4, width});
      return torch::full(shape, 0.5);
    }
  } const noise;
  const auto policy = agents::MakePolicy(spec_, spaces_);
  batch_.rows.at(column::kIsFirst)[3][1] = 1;
  Tensors state = policy->InitialState({4});
  std::vector<Tensor> deters;
  for (int64_t t = 0; t <= spec_.learners().sequence_length(); ++t) {
    Tensors row;
    for (const auto& [name, column] : batch_.rows) row[name] = column[t];
    const auto decision = policy->Act(row, state, agents::ActingMode::kSample, noise);
    for (const auto& [name, action] : decision.columns) row.at(name).copy_(action);
    if (t == 0) batch_.states = decision.stored_state;
    if (t > 0) deters.push_back(decision.stored_state.at("deter"));
    state = decision.state;
  }
  EXPECT_TRUE(CloseOverall(MakeTrainer()->Update(batch_, noise).states.at("deter"),
                           torch::stack(deters), 3e-3));
}

}  // namespace
}  // namespace dreamweir::test
