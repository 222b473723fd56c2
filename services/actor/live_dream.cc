#include "services/actor/live_dream.h"

#include "common/dreams/dream.h"
#include "common/dreams/registry.h"
#include "common/nn/kernels/cuda/runtime.h"
#include "common/replay/client/replay_sampler.h"
#include "common/worker/weight_subscriber.h"

namespace dreamweir::actor {
namespace {

// Draws spawns from the real table, some steps' worth at a time.
class ReplaySpawner {
 public:
  ReplaySpawner(Worker& worker, replay::Shards shards, int64_t frames)
      : worker_(worker),
        frames_(frames),
        sampler_(std::move(shards), replay::kRealTable, replay::MakeWindow(0, frames),
                 worker.Seed("spawns")) {}

  absl::StatusOr<Spawn> Take() {
    while (stock_.empty())
      DW_RETURN_IF_ERROR(worker_.WaitFor("real rows", [&] { return Restock(); }));
    Spawn spawn = std::move(stock_.back());
    stock_.pop_back();
    return spawn;
  }

 private:
  absl::Status Restock() {
    const int count = std::max(64, 4 * worker_.spec().actors().envs());
    DW_ASSIGN_OR_RETURN(const bool found, sampler_.Sample(count, drawn_, worker_.exit()));
    for (int i = 0; found && i < count; ++i) {
      // Nothing follows an episode's last row.
      if (drawn_.columns.at(column::kIsLast).row<uint8_t>(i).back() == 0)
        stock_.push_back(SpawnAt(drawn_.Stream(i), worker_.spaces(), frames_ - 1, frames_));
    }
    if (!stock_.empty() || SleepFor(absl::Milliseconds(50), worker_.exit()))
      return absl::OkStatus();
    return absl::CancelledError("interrupted");
  }

  Worker& worker_;
  int64_t frames_;
  replay::ReplaySampler sampler_;
  replay::ReplaySampler::Sequences drawn_;
  std::vector<Spawn> stock_;
};

absl::StatusOr<dreams::Spawner> MakeSpawner(Worker& worker, int64_t frames) {
  if (!worker.spec().dream().spawn().empty()) {
    DW_ASSIGN_OR_RETURN(auto spawns, ReadSpawns(worker.spec().dream(), worker.spaces()));
    return dreams::InTurn(std::move(spawns), worker.index() * worker.spec().actors().envs());
  }
  DW_ASSIGN_OR_RETURN(auto shards,
                      worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY, config::Group::kMain));
  return [spawner = std::make_shared<ReplaySpawner>(worker, std::move(shards), frames)] {
    return spawner->Take();
  };
}

class LiveDream final : public envs::Env {
 public:
  LiveDream(Worker& worker, std::unique_ptr<dreams::WorldModel> model, dreams::Spawner spawner,
            rpc::Peer<v1::WeightsService> learner)
      : worker_(worker),
        model_(std::move(model)),
        dream_(
            *model_, worker.spaces(), std::move(spawner),
            {worker.spec().actors().envs(), worker.spec().dream().horizon(), worker.Seed("dream")}),
        weights_(std::move(learner), v1::TOPIC_POLICY, worker.DownloadGroup()) {}

  absl::Status Start() {
    DW_ASSIGN_OR_RETURN(const Weights first, worker_.WaitFor("the model's pretraining", [&] {
      return weights_.Next(worker_.exit());
    }));
    DW_RETURN_IF_ERROR(Adopt(first));
    if (!model_->device().is_cuda() || !worker_.spec().dream().learners().graphs())
      return absl::OkStatus();
    recorder_ = nn::gpu::MakeGraphRecorder();
    if (const absl::Status captured = dream_.Capture(*recorder_); !captured.ok())
      worker_.Warn(absl::StrCat("dreaming without graphs, which is slower: ", captured.message()));
    return absl::OkStatus();
  }

  const Spaces& spaces() const override { return dream_.spaces(); }
  int64_t size() const override { return dream_.size(); }
  void Reseed(uint64_t seed) override { dream_.Reseed(seed); }
  int64_t frames() const override { return 0; }  // No simulator takes a step.
  absl::StatusOr<Arrays> Reset() override { return dream_.Reset(); }

  absl::StatusOr<Arrays> Step(const Arrays& actions) override {
    DW_ASSIGN_OR_RETURN(const std::optional<Weights> newer, weights_.Take());
    if (newer) DW_RETURN_IF_ERROR(Adopt(*newer));
    return dream_.Step(actions);
  }

 private:
  absl::Status Adopt(const Weights& weights) {
    worker_.metrics()
        .Gauge("actor_model_version", "The updates behind the dream's model in use.")
        .Set(static_cast<double>(weights.updates));
    return model_->Load(weights.arrays);
  }

  Worker& worker_;
  std::unique_ptr<dreams::WorldModel> model_;
  std::unique_ptr<nn::GraphRecorder> recorder_;
  dreams::Dream dream_;
  WeightSubscriber weights_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<envs::Env>> MakeLiveDream(Worker& worker, torch::Device device) {
  auto model = dreams::MakeWorldModel(worker.spec(), worker.spaces(), device);
  DW_ASSIGN_OR_RETURN(dreams::Spawner spawner, MakeSpawner(worker, model->context_frames()));
  DW_ASSIGN_OR_RETURN(auto learners,
                      worker.Connect<v1::WeightsService>(v1::ROLE_LEARNER, config::Group::kDream));
  auto dream = std::make_unique<LiveDream>(worker, std::move(model), std::move(spawner),
                                           std::move(learners[0]));
  DW_RETURN_IF_ERROR(dream->Start());
  return dream;
}

}  // namespace dreamweir::actor
