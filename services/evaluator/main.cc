// Scores each model that the learner publishes for it, and saves exactly what it scored.
#include <absl/strings/str_format.h>
#include <spdlog/spdlog.h>

#include "common/config/env_settings.h"
#include "common/dreams/registry.h"
#include "common/evaluation/evaluation.h"
#include "common/nn/core/device.h"
#include "common/run/best_model.h"
#include "common/run/summary.h"
#include "common/worker/weight_subscriber.h"
#include "common/worker/worker.h"

namespace dreamweir::evaluator {
namespace {

std::string VideoPrefix(const Weights& model) {
  return absl::StrFormat("update-%012d-", model.updates);
}

evaluation::Outputs OutputsFor(const Worker& worker, const Weights& model) {
  const v1::EvaluationSpec& spec = worker.spec().evaluation();
  evaluation::Outputs outputs;
  if (spec.videos() > 0) outputs.videos = worker.run().videos() / VideoPrefix(model);
  if (spec.latents()) outputs.latents = worker.run().latents() / "";
  return outputs;
}

// Follows the weights of the dream's model, if there is one to score.
class DreamFollower {
 public:
  absl::Status Start(Worker& worker, torch::Device device) {
    const v1::ExperimentSpec& spec = worker.spec();
    if (!spec.has_dream() || !spec.evaluation().world_model()) return absl::OkStatus();
    DW_ASSIGN_OR_RETURN(
        auto learners, worker.Connect<v1::WeightsService>(v1::ROLE_LEARNER, config::Group::kDream));
    model_ = dreams::MakeWorldModel(spec, worker.spaces(), device);
    weights_.emplace(std::move(learners[0]), v1::TOPIC_POLICY);
    return absl::OkStatus();
  }

  // Returns null until the model has been pretrained.
  absl::StatusOr<dreams::WorldModel*> Newest() {
    if (!weights_) return nullptr;
    DW_ASSIGN_OR_RETURN(const std::optional<Weights> newer, weights_->Take());
    if (newer) DW_RETURN_IF_ERROR(model_->Load(newer->arrays));
    is_loaded_ = is_loaded_ || newer.has_value();
    return is_loaded_ ? model_.get() : nullptr;
  }

 private:
  std::unique_ptr<dreams::WorldModel> model_;
  std::optional<WeightSubscriber> weights_;
  bool is_loaded_ = false;
};

absl::Status Run(Worker& worker) {
  const v1::ExperimentSpec& spec = worker.spec();
  nn::PrepareForCompute(spec.actors().threads(), spec.learners().fused());
  DW_RETURN_IF_ERROR(worker.CheckSeesRun());
  DW_ASSIGN_OR_RETURN(
      const nn::DeviceChoice choice,
      nn::TakeDevice("actors.device", worker.Device(spec.actors().device()), worker.gpu()));
  worker.ReportDevice(choice.description);
  if (const absl::Status kernels = nn::VerifyKernels(choice.device); !kernels.ok()) {
    worker.Warn(absl::StrCat("acting without fused kernels: ", kernels.message()));
  }
  auto& seconds = worker.metrics().Seconds("evaluator_duration_seconds", "Time for an evaluation.");
  DW_ASSIGN_OR_RETURN(const rpc::Server server, worker.Serve({}));
  DW_ASSIGN_OR_RETURN(const auto env,
                      worker.MakeEnv({.count = evaluation::EnvsFor(spec.evaluation()),
                                      .drawn = spec.evaluation().videos(),
                                      .processes = spec.actors().processes()}));
  DW_ASSIGN_OR_RETURN(auto learners, worker.Connect<v1::WeightsService>(v1::ROLE_LEARNER));
  WeightSubscriber models(std::move(learners[0]), v1::TOPIC_EVALUATION);
  DreamFollower follower;
  DW_RETURN_IF_ERROR(follower.Start(worker, choice.device));

  const auto on_long_episode = [&](int64_t steps) {
    if (spec.env().has_max_episode_steps()) return;
    worker.Warn(
        absl::StrCat("an evaluation episode has lasted ", steps,
                     " steps; if the environment has no time limit, set env.max_episode_steps"));
  };
  BestModelKeeper best(worker.run(), config::DescribeTask(spec.env()));
  bool warned = false;
  for (bool goal_met = false; !goal_met;) {
    DW_ASSIGN_OR_RETURN(const Weights model,
                        worker.WaitFor("weights", [&] { return models.Next(worker.exit()); }));
    const absl::Time start = SteadyNow();
    const uint64_t seed = DeriveSeed(worker.Seed("episodes"), model.updates);
    DW_ASSIGN_OR_RETURN(dreams::WorldModel* const dream, follower.Newest());
    DW_ASSIGN_OR_RETURN(
        const evaluation::Scores scores,
        evaluation::Evaluate(spec, model, *env,
                             {seed, choice.device, OutputsFor(worker, model), worker.exit(),
                              on_long_episode, worker.spaces().encoder, dream}));
    const v1::Evaluation& result = scores.summary;
    if (scores.cut > 0 && !std::exchange(warned, true))
      worker.Warn("episodes were cut at evaluation.max_episode_steps");
    seconds.Observe(absl::ToDoubleSeconds(SteadyNow() - start));
    spdlog::info("return {:.2f} at {} steps and {} updates", result.mean_return(), model.env_steps,
                 model.updates);

    goal_met = spec.stop().has_eval_return() && result.mean_return() >= spec.stop().eval_return();
    const std::string file = EncodeWeights(model);
    worker.ExpectWritesOf(2 * std::ssize(file));
    DW_RETURN_IF_ERROR(best.Offer(result, file));
    DW_RETURN_IF_ERROR(WriteFileAtomically(
        goal_met ? worker.run().goal_model() : worker.run().evaluated_model(), file));
    if (!scores.predictions.empty()) {
      DW_RETURN_IF_ERROR(WriteFileAtomically(worker.run().predictions(),
                                             FormatJson(scores.predictions.ToJson(), -1)));
    }
    for (const char* kind : {"episode", "reconstruction", "open-loop"})
      worker.ReportVideo(absl::StrCat(VideoPrefix(model), kind, "-0"), kind, model);
    v1::Report report;
    *report.add_evaluations() = result;
    worker.Report(report);
  }
  worker.AwaitExit();
  return absl::OkStatus();
}

}  // namespace
}  // namespace dreamweir::evaluator

int main(int argc, char** argv) {
  return dreamweir::Worker::Main(argc, argv, dreamweir::v1::ROLE_EVALUATOR,
                                 dreamweir::evaluator::Run);
}
