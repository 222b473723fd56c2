// Steps a batch of environments with the learner's newest weights, and sends the rows to replay.
#include <algorithm>

#include "common/agents/registry.h"
#include "common/agents/runtime/env_loop.h"
#include "common/agents/runtime/exploration.h"
#include "common/agents/runtime/initial_priorities.h"
#include "common/nn/core/device.h"
#include "common/replay/client/replay_writer.h"
#include "common/worker/weight_subscriber.h"
#include "common/worker/worker.h"
#include "services/actor/live_dream.h"

namespace dreamweir::actor {
namespace {

using Pacing = rpc::Peer<v1::PacingService>;

std::unique_ptr<agents::Policy> PolicyFor(const Worker& worker, const Spaces& spaces,
                                          torch::Device device) {
  if (!worker.loop().trains_model) return agents::MakePolicy(worker.spec(), spaces, device);
  return agents::WithRandomActions(agents::MakePolicy(worker.experiment(), spaces, device), spaces,
                                   worker.experiment().dream().epsilon());
}

class Actor {
 public:
  Actor(Worker& worker, envs::Env& env, replay::Shards shards, WeightSubscriber& weights,
        const Pacing& pacing, torch::Device device)
      : worker_(worker),
        env_(env),
        weights_(weights),
        pacing_(pacing),
        policy_(PolicyFor(worker, env.spaces(), device)),
        env_loop_(env, *policy_, agents::ActingMode::kCollect, worker.Seed("actions"), slice_),
        writer_(std::move(shards), worker.loop().table(), slice_.first,
                for_model_ ? 1 : policy_->state_interval()) {}

  // Ends with Cancelled.
  absl::Status Run() {
    DW_ASSIGN_OR_RETURN(const Weights first,
                        worker_.WaitFor("weights", [&] { return weights_.Next(exit_); }));
    DW_RETURN_IF_ERROR(Adopt(first));
    // The first row is no step. With it out of the way, chunks end where a queue's sequences do.
    DW_RETURN_IF_ERROR(Step());
    while (true) {
      DW_ASSIGN_OR_RETURN(const int64_t granted,
                          worker_.WaitFor("step credits", [&] { return AcquireSteps(); }));
      // Sending the first row by itself would make the chunks depend on timing.
      if (granted == 0) continue;
      const int64_t limit = steps_ + granted;
      for (int turn = 0; turn < spec_.chunk_length() && steps_ < limit; ++turn) {
        DW_ASSIGN_OR_RETURN(const std::optional<Weights> newer, weights_.Take());
        if (newer) DW_RETURN_IF_ERROR(Adopt(*newer));
        DW_RETURN_IF_ERROR(Step());
      }
      DW_RETURN_IF_ERROR(worker_.WaitFor("replay", [&] { return writer_.Flush(exit_); }));
      ReportFrames();
    }
  }

 private:
  absl::StatusOr<int64_t> AcquireSteps() {
    v1::AcquireStepsRequest request;
    request.set_incarnation(writer_.incarnation());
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
    report.add_frames(env_.frames() - frames_);
    frames_ = env_.frames();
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
    DW_ASSIGN_OR_RETURN(agents::EnvLoop::StepResult turn, env_loop_.Step());
    Write(turn);
    steps_ += turn.steps;
    step_counter_.Increment(static_cast<double>(turn.steps));
    if (turn.ended.empty()) return absl::OkStatus();

    v1::Report report;
    for (const auto& [env, episode] : turn.ended)
      *(worker_.loop().dreamed ? report.add_dreams() : report.add_episodes()) = episode;
    worker_.Report(report);
    return absl::OkStatus();
  }

  void Write(agents::EnvLoop::StepResult& turn) {
    if (for_model_) {
      std::erase_if(turn.rows, [&](const auto& named) {
        return !own_columns_.contains(named.first) && !named.first.starts_with(column::Action(""));
      });
      turn.states.clear();
    }
    turn.rows[column::kWeightVersion] = version_;
    writer_.Add(turn.rows, turn.states);
    if (const auto appraisal = for_model_ ? std::nullopt : priority_estimator_.Add(turn.rows))
      writer_.Prioritize(appraisal->start, appraisal->priorities.values<float>());
  }

  Worker& worker_;
  const envs::Env& env_;
  // The rows train a dream's model, which reads nothing that the agent adds but its actions.
  const bool for_model_ = worker_.loop().trains_model;
  const Arrays own_columns_ = BlankRows(env_.spaces(), 0);
  const v1::ActorsSpec& spec_ = worker_.spec().actors();
  const agents::EnvSlice slice_{spec_.envs(), int64_t{worker_.index()} * spec_.envs(),
                                int64_t{spec_.count()} * spec_.envs()};
  const std::stop_token exit_ = worker_.exit();
  WeightSubscriber& weights_;
  const Pacing& pacing_;
  std::unique_ptr<agents::Policy> policy_;
  agents::EnvLoop env_loop_;
  agents::InitialPriorityEstimator priority_estimator_{*policy_};
  replay::ReplayWriter writer_;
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
  DW_ASSIGN_OR_RETURN(
      const nn::DeviceChoice choice,
      nn::TakeDevice(worker.loop().Key("actors.device"), spec.device(), worker.gpu()));
  worker.ReportDevice(choice.description);
  if (const absl::Status kernels = nn::VerifyKernels(choice.device); !kernels.ok()) {
    worker.Warn(absl::StrCat("acting without fused kernels: ", kernels.message()));
  }
  DW_ASSIGN_OR_RETURN(const rpc::Server server, worker.Serve({}));
  DW_ASSIGN_OR_RETURN(const auto env, worker.loop().dreamed ? MakeLiveDream(worker, choice.device)
                                                            : worker.MakeEnv(spec.envs()));
  DW_ASSIGN_OR_RETURN(auto shards, worker.Connect<v1::ReplayService>(v1::ROLE_REPLAY));
  DW_ASSIGN_OR_RETURN(auto publishers,
                      worker.Connect<v1::WeightsService>(v1::ROLE_LEARNER, /*dream=*/false));
  DW_ASSIGN_OR_RETURN(const auto limiters, worker.Connect<v1::PacingService>(v1::ROLE_LEARNER));
  WeightSubscriber weights(std::move(publishers[0]), v1::TOPIC_POLICY);
  return Actor(worker, *env, std::move(shards), weights, limiters[0], choice.device).Run();
}

}  // namespace
}  // namespace dreamweir::actor

int main(int argc, char** argv) {
  return dreamweir::Worker::Main(argc, argv, dreamweir::v1::ROLE_ACTOR, dreamweir::actor::Run);
}
