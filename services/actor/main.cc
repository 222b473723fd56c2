// Steps a batch of environments with the learner's newest weights, and sends the rows to replay.
#include <algorithm>

#include "common/agents/registry.h"
#include "common/agents/runtime/exploration.h"
#include "common/config/schema/parts.h"
#include "common/nn/core/device.h"
#include "common/worker/weight_subscriber.h"
#include "common/worker/worker.h"
#include "services/actor/env_groups.h"
#include "services/actor/live_dream.h"
#include "services/actor/row_sink.h"

namespace dreamweir::actor {
namespace {

using Pacing = rpc::Peer<v1::PacingService>;

std::unique_ptr<agents::Policy> PolicyFor(const Worker& worker, Spaces spaces,
                                          torch::Device device) {
  spaces.encoder = worker.spaces().encoder;
  // The real loop of a dream has no agent of its own, and acts with the experiment's.
  const v1::ExperimentSpec& spec =
      config::HasAgent(worker.spec()) ? worker.spec() : worker.experiment();
  return agents::WithRandomActions(agents::MakePolicy(spec, spaces, device), spaces,
                                   worker.loop().epsilon);
}

bool StepsInDream(const Worker& worker) {
  return worker.loop().step_source == config::StepSource::kDream;
}

using Envs = std::vector<std::unique_ptr<envs::Env>>;

// With several processes there are two halves, of which one steps while the policy acts on the
// other.
absl::StatusOr<Envs> MakeEnvGroups(Worker& worker, torch::Device device) {
  const v1::ActorsSpec& spec = worker.spec().actors();
  const envs::BatchOptions all{
      .count = spec.envs(),
      .processes = spec.processes(),
      .first_process = int64_t{worker.index()} * std::min(spec.processes(), spec.envs())};
  Envs groups(spec.processes() > 1 ? 2 : 1);
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    DW_ASSIGN_OR_RETURN(groups[i], StepsInDream(worker)
                                       ? MakeLiveDream(worker, device)
                                       : worker.MakeEnv(all.Part(i, std::ssize(groups))));
  }
  return groups;
}

class Actor {
 public:
  Actor(Worker& worker, Envs groups, replay::Shards shards, WeightSubscriber& weights,
        const Pacing& pacing, torch::Device device)
      : worker_(worker),
        spaces_(groups.front()->spaces()),
        weights_(weights),
        pacing_(pacing),
        policy_(PolicyFor(worker, spaces_, device)),
        envs_(std::move(groups), *policy_, worker.Seed("actions"), slice_),
        sink_(MakeRowSink(worker.loop(), std::move(shards), slice_.first, *policy_, spaces_)) {}

  // Collects steps until the worker is told to exit, and then returns Cancelled.
  absl::Status Run() {
    DW_ASSIGN_OR_RETURN(const Weights first,
                        worker_.WaitFor("weights", [&] { return weights_.Next(exit_); }));
    DW_RETURN_IF_ERROR(Adopt(first));
    if (policy_->device().is_cuda() && policy_->can_be_captured() &&
        worker_.spec().learners().graphs()) {
      envs_.UseGraphs([this](const absl::Status& failure) {
        worker_.Warn(absl::StrCat("acting without graphs, which is slower: ", failure.message()));
      });
    }
    // The first row is no step. With it out of the way, chunks end where a queue's sequences do.
    DW_RETURN_IF_ERROR(Step());
    while (true) {
      DW_ASSIGN_OR_RETURN(const int64_t granted,
                          worker_.WaitFor("step credits", [&] { return AcquireSteps(); }));
      // Sending the first row by itself would make the chunks depend on timing.
      if (granted == 0) continue;
      const int64_t limit = steps_ + granted;
      for (int row = 0; row < spec_.chunk_length() && steps_ < limit; ++row) {
        DW_ASSIGN_OR_RETURN(const std::optional<Weights> newer, weights_.Take());
        if (newer) DW_RETURN_IF_ERROR(Adopt(*newer));
        DW_RETURN_IF_ERROR(Step());
      }
      DW_RETURN_IF_ERROR(worker_.WaitFor("replay", [&] { return sink_->Flush(exit_); }));
      ReportFrames();
    }
  }

 private:
  absl::StatusOr<int64_t> AcquireSteps() {
    v1::AcquireStepsRequest request;
    request.set_incarnation(sink_->incarnation());
    request.set_acknowledged_steps(steps_);
    request.set_counted_steps(counted_steps_);
    request.set_wanted_steps(int64_t{spec_.envs()} * spec_.chunk_length());
    DW_ASSIGN_OR_RETURN(const v1::AcquireStepsResponse response,
                        pacing_.Call(&v1::PacingService::Stub::AcquireSteps, request, exit_));
    counted_steps_ = steps_;
    while (response.has_weight_version() &&
           response.weight_version() != version_.values<int64_t>()[0]) {
      DW_ASSIGN_OR_RETURN(const Weights weights, weights_.Next(exit_));
      DW_RETURN_IF_ERROR(Adopt(weights));
    }
    return response.granted_steps();
  }

  void ReportFrames() {
    v1::Report report;
    report.add_frames(envs_.frames() - frames_);
    frames_ = envs_.frames();
    frame_counter_.Increment(static_cast<double>(report.frames(0)));
    worker_.Report(report);
  }

  absl::Status Adopt(const Weights& weights) {
    std::ranges::fill(version_.values<int64_t>(), weights.updates);
    version_gauge_.Set(static_cast<double>(weights.updates));
    return nn::Load(weights.arrays, policy_->weights());
  }

  absl::Status Step() {
    if (exit_.stop_requested()) return absl::CancelledError("interrupted");
    DW_ASSIGN_OR_RETURN(agents::EnvLoop::StepResult step, envs_.Step());
    step.rows[column::kWeightVersion] = version_;
    sink_->Add(std::move(step.rows), step.states);
    steps_ += step.steps;
    step_counter_.Increment(static_cast<double>(step.steps));
    if (step.ended.empty()) return absl::OkStatus();

    v1::Report report;
    auto& episodes = StepsInDream(worker_) ? *report.mutable_dreams() : *report.mutable_episodes();
    for (const auto& [env, episode] : step.ended) *episodes.Add() = episode;
    worker_.Report(report);
    return absl::OkStatus();
  }

  Worker& worker_;
  const Spaces spaces_;
  const v1::ActorsSpec& spec_ = worker_.spec().actors();
  const agents::EnvSlice slice_{spec_.envs(), int64_t{worker_.index()} * spec_.envs(),
                                int64_t{spec_.count()} * spec_.envs()};
  const std::stop_token exit_ = worker_.exit();
  WeightSubscriber& weights_;
  const Pacing& pacing_;
  std::unique_ptr<agents::Policy> policy_;
  EnvGroups envs_;
  std::unique_ptr<RowSink> sink_;
  Array version_{ArrayType{DType::kInt64, {spec_.envs()}}};
  int64_t steps_ = 0;
  int64_t counted_steps_ = 0;
  int64_t frames_ = 0;
  prometheus::Counter& frame_counter_ =
      worker_.metrics().Counter("actor_frames_total", "The simulator's own steps.");
  prometheus::Counter& step_counter_ =
      worker_.metrics().Counter("actor_steps_total", "Agent steps taken.");
  prometheus::Gauge& version_gauge_ =
      worker_.metrics().Gauge("actor_weight_version", "The updates behind the weights in use.");
};

absl::Status Run(Worker& worker) {
  const v1::ActorsSpec& spec = worker.spec().actors();
  nn::PrepareForCompute(spec.threads(), worker.spec().learners().fused());
  DW_ASSIGN_OR_RETURN(const nn::DeviceChoice choice,
                      nn::TakeDevice(worker.loop().Key("actors.device"),
                                     worker.Device(spec.device()), worker.gpu()));
  worker.ReportDevice(choice.description);
  if (const absl::Status kernels = nn::VerifyKernels(choice.device); !kernels.ok()) {
    worker.Warn(absl::StrCat("acting without fused kernels: ", kernels.message()));
  }
  DW_ASSIGN_OR_RETURN(const rpc::Server server, worker.Serve({}));
  DW_ASSIGN_OR_RETURN(Envs groups, MakeEnvGroups(worker, choice.device));
  DW_ASSIGN_OR_RETURN(auto shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(auto publishers,
                      worker.Connect<v1::WeightsService>(v1::ROLE_LEARNER, config::Group::kMain));
  DW_ASSIGN_OR_RETURN(const auto limiters, worker.Connect<v1::PacingService>(v1::ROLE_LEARNER));
  WeightSubscriber weights(std::move(publishers[0]), v1::TOPIC_POLICY, worker.DownloadGroup());
  return Actor(worker, std::move(groups), std::move(shards), weights, limiters[0], choice.device)
      .Run();
}

}  // namespace
}  // namespace dreamweir::actor

int main(int argc, char** argv) {
  return dreamweir::Worker::Main(argc, argv, dreamweir::v1::ROLE_ACTOR, dreamweir::actor::Run);
}
