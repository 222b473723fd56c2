#include "services/learner/weights/resume.h"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/config/stored/saved_model.h"
#include "common/config/stored/stored_settings.h"
#include "common/data/array_proto.h"
#include "common/run/checkpoints.h"
#include "common/worker/worker_storage.h"

namespace dreamweir::learner {
namespace {

absl::Status TakeWeights(const Path& source, const agents::Trainer& trainer) {
  DW_ASSIGN_OR_RETURN(const Weights weights, config::ReadSavedWeights(source));
  const bool exported = !weights.settings.empty();
  Tensors taken = exported ? trainer.policy_weights() : trainer.model_weights();
  // The constants of a user's encoder are a part of its code, as they are for load_state_dict.
  std::erase_if(taken,
                [](const auto& one) { return absl::StrContains(one.first, "/user/constant-"); });
  DW_RETURN_IF_ERROR(nn::Load(weights.arrays, taken));
  spdlog::info("starting from {} of {}", exported ? "the policy" : "all networks", source.string());
  return absl::OkStatus();
}

absl::Status TakeDream(const Path& source, const agents::Trainer& trainer) {
  DW_ASSIGN_OR_RETURN(const Weights weights, config::ReadSavedDream(source));
  spdlog::info("starting from the model of {}", source.string());
  const auto predicts_signs = [](const auto& tensors) {
    return tensors.contains("rew_end_model.head.2.weight") &&
           !tensors.contains("rew_end_model.reward.weight");
  };
  const bool differ_in_signs =
      predicts_signs(weights.arrays) != predicts_signs(trainer.model_weights());
  return Annotate(
      nn::LoadWhole(weights.arrays, trainer.model_weights()),
      source.string() + " does not fit the experiment's dream" +
          (differ_in_signs ? ", whose dream.diffusion.reward_end.signs is the other way" : ""));
}

}  // namespace

absl::StatusOr<ResumePoint> Restore(const config::LoopPlan& loop, const RunDirectory& run,
                                    const agents::Trainer& trainer, nn::Collective& ranks) {
  const std::string& source = loop.spec.init_from();
  const Tensor counters = torch::zeros(4, torch::kInt64);
  if (ranks.rank() == 0) {
    DW_ASSIGN_OR_RETURN(const std::optional<Weights> saved,
                        ReadNewestCheckpoint(CheckpointDirectoryOf(loop, run)));
    if (saved) {
      DW_RETURN_IF_ERROR(Annotate(nn::Load(saved->arrays, trainer.state()), "the checkpoint"));
      counters.copy_(
          torch::tensor({saved->updates, saved->env_steps, saved->dream_steps, int64_t{1}}));
      spdlog::info("resuming at {} steps and {} updates", saved->env_steps, saved->updates);
    } else if (!source.empty()) {
      DW_RETURN_IF_ERROR(loop.trainee == config::Trainee::kAgent
                             ? Annotate(TakeWeights(source, trainer), "init_from")
                             : Annotate(TakeDream(source, trainer), "dream.init_from"));
    }
  }
  ranks.Broadcast(counters);
  for (const auto& [name, tensor] : trainer.state()) ranks.Broadcast(tensor);
  const int64_t* values = counters.const_data_ptr<int64_t>();
  return ResumePoint{.updates = values[0],
                     .env_steps = values[1],
                     .dream_steps = values[2],
                     .resumed = values[3] != 0};
}

absl::StatusOr<Spaces> WithEncoderWeights(Spaces spaces, const RunDirectory& run,
                                          nn::Collective& ranks) {
  if (spaces.encoder == nullptr) return spaces;
  UserEncoder encoder{spaces.encoder->graph};
  if (ranks.rank() == 0) {
    DW_ASSIGN_OR_RETURN(const SharedEncoder stored, config::ReadStoredEncoder(run));
    encoder.weights = stored->weights;
  }
  for (const v1::EncoderWeight& weight : encoder.graph.weights()) {
    const auto array =
        encoder.weights.try_emplace(weight.name(), DeclaredTypeOf(weight.type())).first;
    ranks.Broadcast(nn::View(array->second));
  }
  spaces.encoder = std::make_shared<UserEncoder>(std::move(encoder));
  return spaces;
}

}  // namespace dreamweir::learner
