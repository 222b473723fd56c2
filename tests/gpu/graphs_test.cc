// Every trainer and both dreams, through capture and replay.
#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "common/agents/runtime/env_loop.h"
#include "common/agents/runtime/warm_up.h"
#include "common/envs/make_env.h"
#include "common/formats/weights.h"
#include "common/nn/core/snapshot.h"
#include "tests/gpu/gpu_test.h"
#include "tests/support/dreams.h"
#include "tests/support/model_free.h"
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

// Claims to be the first of two ranks, so that collectives stand between the graphs. They go to a
// group of one, which is all that NCCL allows on one GPU.
class Twins final : public nn::Collective {
 public:
  explicit Twins(torch::Device device)
      : one_(nn::JoinProcessGroup(c10::make_intrusive<c10d::HashStore>(), {.device = device})) {}

  int size() const override { return 2; }
  void AllReduce(const Tensor& tensor) override {
    one_->AllReduce(tensor);
    tensor.detach().mul_(2);
  }
  Tensor AllGather(const Tensor& tensor) override {
    const Tensor own = one_->AllGather(tensor);
    return torch::cat({own, own});
  }
  Wait StartAllReduces(const std::vector<Tensor>& tensors) override {
    return [tensors, wait = one_->StartAllReduces(tensors)] {
      wait();
      for (const Tensor& tensor : tensors) tensor.detach().mul_(2);
    };
  }

 private:
  std::unique_ptr<nn::Collective> one_;
};

struct Trainee {
  // `name` is an agent's, or "diffusion" for the dream's model with its upsampler.
  Trainee(const std::string& name, const std::string& precision) {
    const std::string setting = "learners.precision=" + precision;
    if (name == "diffusion") {
      const TinyDream dream({"dream." + setting});
      std::tie(spec, spaces, make) = std::tuple(dream.loop, dream.spaces, dreams::MakeTrainer);
    } else if (name == "diamond") {
      const TinyDream dream({setting, "learners={batch_size: 4, sequence_length: 3}",
                             "agent.diamond.optimizer.eps=1e-2"});
      std::tie(spec, spaces) = std::tuple(config::AgentLoop(dream.spec).spec, dream.spaces);
    } else if (name == "v3") {
      spec = TinySpec({setting, "learners.bucket_size=8KiB", "replay.selector=prioritized",
                       "agent.dreamer_v3.optimizer.eps=1e-2"});
    } else if (name == "barlow") {
      spec = TinySpec({setting, "agent.dreamer_v3={representation: barlow, barlow: {probe: true}}",
                       "agent.dreamer_v3.optimizer.eps=1e-2"});
    } else if (std::ranges::count(kModelFreeAgents, name) > 0) {
      const TinyAgent agent(name, {setting});
      std::tie(spec, spaces) = std::tie(agent.spec, agent.spaces);
    } else {
      const Subject subject(name, {setting});
      std::tie(spec, spaces) = std::tie(subject.spec, subject.spaces);
    }
  }

  // Returns how far three updates move the weights. The second is not finite on rank 0.
  Tensor Train(torch::Device device, nn::Collective& ranks, bool graphs) const {
    const auto updater = agents::MakeUpdater(spec, spaces, device, ranks, make);
    if (graphs)
      Must(agents::WarmUpAndVerify(*updater, spec, spaces,
                                   {.recorder = nn::gpu::MakeGraphRecorder()}));
    EXPECT_EQ(updater->uses_graphs(), graphs);
    const Tensors before = OnHost(updater->trainer().model_weights());
    const int64_t whole = spec.learners().batch_size(), count = whole / ranks.size();
    for (const uint64_t seed : {5, 6, 7}) {
      agents::Batch batch =
          ShareOf(agents::SyntheticBatch(spec, spaces, updater->trainer(), whole, seed), ranks);
      // Retrieval would keep that reward in its memory.
      if (seed == 6 && ranks.rank() == 0 && !spec.agent().has_retrieval())
        batch.rows.at(column::kReward).fill_(NAN);
      for (Tensors* tensors : {&batch.rows, &batch.states}) {
        for (auto& [name, tensor] : *tensors) tensor = tensor.to(device);
      }
      for (Tensor* optional : {&batch.importance, &batch.loss_mask}) {
        if (optional->defined()) *optional = optional->to(device);
      }
      updater->Update(batch, nn::SeededNoise(seed, ranks.rank() * count, count, device));
    }
    std::vector<Tensor> changes;
    for (const auto& [name, after] : OnHost(updater->trainer().model_weights())) {
      // Statistics and stored entries would dwarf the weights' steps.
      const bool is_trained = updater->trainer().model_weights().at(name).requires_grad();
      if (is_trained) changes.push_back((after - before.at(name)).flatten());
    }
    return torch::cat(changes);
  }

  v1::ExperimentSpec spec;
  Spaces spaces = RichSpaces();
  agents::TrainerMaker make = agents::MakeTrainer;
};

void ExpectAlike(const Tensor& got, const Tensor& expected, double tolerance) {
  const double share = ((got - expected).norm() / expected.norm()).item<double>();
  EXPECT_COMPUTED(share <= tolerance) << "they differ by " << share << " of the change";
}

std::vector<std::string> AllTrainees() {
  std::vector<std::string> names = {"v3", "barlow", "diamond", "diffusion"};
  names.insert(names.end(), std::begin(kWorldModels), std::end(kWorldModels));
  names.insert(names.end(), std::begin(kModelFreeAgents), std::end(kModelFreeAgents));
  return names;
}

class GraphsTest : public GpuTest, public ::testing::WithParamInterface<std::string> {
 protected:
  // A real GPU's convolutions do not add in a fixed order.
  double Rounding(double on_a_real_gpu) const { return is_fake_ ? 0 : on_a_real_gpu; }
};
INSTANTIATE_TEST_SUITE_P(, GraphsTest, ::testing::ValuesIn(AllTrainees()),
                         [](const auto& info) { return info.param; });

TEST_P(GraphsTest, ReplaysUpdateAsEagerCodeAndTheCpuDo) {
  const Trainee trainee(GetParam(), "float32");
  const Tensor replayed = trainee.Train(gpu_, alone_, true);
  ExpectAlike(replayed, trainee.Train(gpu_, alone_, false), Rounding(0.05));
  ExpectAlike(replayed, trainee.Train(torch::kCPU, alone_, false), 0.05);
}

TEST_P(GraphsTest, NcclRunsBetweenTheGraphsOfBfloat16) {
  const Trainee trainee(GetParam(), "bfloat16");
  Twins twins(gpu_);
  ExpectAlike(trainee.Train(gpu_, twins, true), trainee.Train(gpu_, twins, false), Rounding(0.2));
}

// Returns what a policy decides on three rows, before the last of which its weights change.
Tensors ActThrice(const Trainee& trainee, torch::Device device, bool from_graph) {
  constexpr int64_t kCount = 4;
  nn::Collective alone;
  const auto trainer = trainee.make(trainee.spec, trainee.spaces, torch::kCPU, alone);
  const agents::Batch batch =
      agents::SyntheticBatch(trainee.spec, trainee.spaces, *trainer, kCount, 0);
  const auto policy = agents::MakePolicy(trainee.spec, trainee.spaces, device);
  const c10::InferenceMode inference;
  agents::CapturedPolicy captured;
  Tensors state = policy->InitialState({kCount}), results;
  for (int64_t t = 0; t < 3; ++t) {
    Tensors row;
    for (const auto& [name, unused] : BlankRows(trainee.spaces, 0))
      row[name] = batch.rows.at(name)[t];
    const Arrays rows = nn::ToArrays(row);
    if (from_graph && t == 0)
      Must(captured.Capture(*policy, rows, state, agents::ActingMode::kCollect));
    for (const auto& [name, weight] : policy->weights()) {
      if (t == 2 && weight.dim() > 1 && weight.is_floating_point()) weight.mul_(1.5);
    }
    const nn::SeededNoise noise(t, 0, kCount, device);
    const agents::Policy::Decision decision =
        from_graph
            ? captured.Act(rows, state, noise).value()
            : policy->Act(nn::ToTensors(rows, device), state, agents::ActingMode::kCollect, noise);
    state = decision.state;
    for (const Tensors* part : {&decision.columns, &decision.state, &decision.stored_state}) {
      for (const auto& [name, tensor] : *part)
        results[absl::StrCat(results.size(), name)] =
            tensor.to(torch::kCPU, torch::kFloat32, false, true);
    }
  }
  return results;
}

TEST_P(GraphsTest, APolicyActsFromAGraphAsItDoesEagerly) {
  const Trainee trainee(GetParam() == "diffusion" ? "ppo" : GetParam(), "float32");
  const bool can_be_captured =
      agents::MakePolicy(trainee.spec, trainee.spaces, gpu_)->can_be_captured();
  ASSERT_EQ(can_be_captured, GetParam() != "retrieval");
  if (!can_be_captured) return;
  EXPECT_COMPUTED(CloseOverall(ActThrice(trainee, gpu_, true), ActThrice(trainee, gpu_, false),
                               Rounding(1e-3)));
}

TEST_F(GpuTest, AnEnvLoopStepsHundredsOfEnvironmentsFromOneGraph) {
  const v1::ExperimentSpec spec = TinySpec({});
  const auto play = [&](bool from_graph) {
    const auto env = Must(envs::MakeEnv(spec.env(), {.count = 200}));
    const auto policy = agents::MakePolicy(spec, env->spaces(), gpu_);
    agents::EnvLoop loop(*env, *policy, agents::ActingMode::kCollect, 0);
    if (from_graph) loop.UseGraph([](const absl::Status& failure) { ADD_FAILURE() << failure; });
    Arrays rows;
    for (int step = 0; ComputesValues() && step < 3; ++step) rows = Must(loop.Step()).rows;
    EXPECT_COMPUTED(loop.graph_replays() == (from_graph ? 3 : 0));
    return Checksum(rows);
  };
  EXPECT_COMPUTED(play(true) == play(false));
}

TEST_F(GpuTest, ASnapshotKeepsTheWeightsOfItsMomentAndRoundsOnlyTrainedMatrices) {
  const Tensor exact = torch::full({2, 3}, 1.001);
  const Tensors weights = {{"matrix", exact.to(gpu_).requires_grad_()},
                           {"vector", exact[0].to(gpu_).requires_grad_()},
                           {"statistics", exact.to(gpu_)}};
  const auto snapshot = nn::SnapshotOnDevice(weights, /*rounds=*/true);
  for (const auto& [name, weight] : weights) weight.detach().zero_();
  Arrays arrays = nn::AsyncCopier(gpu_).Download(snapshot);
  EXPECT_EQ(arrays.at("bfloat16:matrix").bytes().size(), 12);
  Must(WidenRounded(arrays));
  EXPECT_COMPUTED(CloseOverall(
      nn::ToTensors(arrays),
      {{"matrix", torch::ones({2, 3})}, {"vector", exact[0]}, {"statistics", exact}}, 0));
}

TEST_F(TwoGpusTest, NcclRanksStayIdenticalAndTrainAsOneDoes) {
  const Trainee trainee("v3", "float32");
  // Only the fake GPU lets several threads of one process capture at once.
  const auto train = [&](nn::Collective& ranks) {
    return trainee.Train(torch::Device(torch::kCUDA, ranks.rank()), ranks, is_fake_);
  };
  const auto states = OnRanks(2, train, /*gpus=*/true);
  EXPECT_TRUE(CloseOverall(states[1], states[0], 0));
  ExpectAlike(states[0], trainee.Train(gpu_, alone_, false), 0.05);
}

TEST_F(GpuTest, AGraphDreamsWhatPlainStepsDoInEitherPrecision) {
  for (const std::string precision : {"float32", "bfloat16"}) {
    TinyDream tiny({"dream.learners.precision=" + precision});
    const auto play = [&](bool graph) {
      const auto model = tiny.MakeModel(gpu_);
      const auto recorder = nn::gpu::MakeGraphRecorder();
      dreams::Dream dream(*model, tiny.spaces,
                          dreams::InTurn({tiny.MakeSpawn(1, 9), tiny.MakeSpawn(1, 99)}),
                          {.count = 2, .details = true});
      if (graph) Must(dream.Capture(*recorder));
      Must(dream.Reset());
      Must(dream.Step(NoKeys(2)));
      Must(model->Load(nn::ToArrays(
          dreams::MakeTrainer(tiny.loop, tiny.spaces, torch::kCPU, tiny.alone)->model_weights())));
      return nn::View(Must(dream.Step(NoKeys(2))).at(kImage)).to(torch::kFloat32);
    };
    EXPECT_COMPUTED(CloseOverall(play(true), play(false), is_fake_ ? 0 : 0.05)) << precision;
  }
}

}  // namespace
}  // namespace dreamweir::test
