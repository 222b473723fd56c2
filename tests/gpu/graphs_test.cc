// Every trainer and both dreams, through capture and replay.
#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "common/agents/runtime/warm_up.h"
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
  std::vector<std::string> names = {"v3", "diamond", "diffusion"};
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
