#include "common/evaluation/world_model_metrics.h"

#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/evaluation/recorders.h"
#include "common/formats/npy.h"
#include "common/video/picture.h"

namespace dreamweir::evaluation {
namespace {

constexpr int64_t kLeastTileHeight = 32;

using nn::Select;

Tensor Distances(const Tensors& rows, const agents::Predictor::Belief& belief) {
  Tensor total = torch::zeros_like(belief.reward);
  for (const auto& [name, believed] : belief.observations) {
    const Tensor& column = rows.at(column::Observation(name));
    const Tensor truth = column.to(torch::kFloat32).view_as(believed);
    const bool is_bytes = believed.dim() == 4 && !column.is_floating_point();
    total += ((is_bytes ? truth / 255 : truth) - believed).abs().flatten(1).sum(1);
  }
  return total;
}

Array ToArray(const Tensor& tensor) { return std::move(nn::ToArrays({{"", tensor}}).at("")); }

}  // namespace

WorldModelMetrics::WorldModelMetrics(std::unique_ptr<agents::Predictor> predictor,
                                     v1::EvaluationSpec spec, const Spaces& spaces, Outputs outputs,
                                     uint64_t seed, Series& series, VectorPredictions& predictions)
    : predictor_(std::move(predictor)),
      spec_(std::move(spec)),
      outputs_(std::move(outputs)),
      seed_(seed),
      series_(series),
      predictions_(predictions),
      steps_per_second_(spaces.steps_per_second),
      device_(predictor_->weights().begin()->second.device()) {
  for (const auto& [name, type] : spaces.observations) {
    if (IsByteImage(type) && image_.empty()) image_ = name;
  }
  for (const char* name : {"reconstruction_loss", "reward_pred_loss", "open_loop_loss"})
    series_[name].resize(spec_.episodes());
}

absl::Status WorldModelMetrics::OnStep(const EvalStep& step) {
  ActiveEpisodes acting;
  for (const EvalStep::ActiveEpisode& active : step.active_episodes) {
    if (active.last) DW_RETURN_IF_ERROR(Close(active.episode));
    if (!active.last) acting.push_back(active);
  }
  return acting.empty() ? absl::OkStatus() : Compare(step, acting);
}

absl::Status WorldModelMetrics::Compare(const EvalStep& step,
                                        const ActiveEpisodes& active_episodes) {
  const c10::InferenceMode inference;
  std::vector<int64_t> envs(active_episodes.size());
  std::ranges::transform(active_episodes, envs.begin(), &EvalStep::ActiveEpisode::env);
  const Tensor indices = torch::tensor(envs).to(device_);
  const Tensors all_rows = nn::ToTensors(step.rows, device_);
  const Tensors rows = Select(all_rows, indices);

  const agents::Predictor::Belief belief = predictor_->Decode(Select(step.state, indices));
  const bool decodes = !belief.observations.empty();
  if (decodes) Append("reconstruction_loss", active_episodes, Distances(rows, belief));
  AddVectors(step, active_episodes, rows, belief, /*is_open_loop=*/false);
  if (step.time > 0)
    Append("reward_pred_loss", active_episodes, (rows.at(column::kReward) - belief.reward).abs());
  DW_RETURN_IF_ERROR(AddVideoFrame("reconstruction", step, active_episodes, belief));
  for (int64_t i = 0; !outputs_.latents.empty() && i < std::ssize(active_episodes); ++i)
    AppendRows(ToArray(belief.latent.narrow(0, i, 1)), files_[active_episodes[i].episode].latents);

  const int64_t predicted = step.time + 1 - spec_.open_loop_context();
  if (!decodes || spec_.open_loop_horizon() == 0 || predicted > spec_.open_loop_horizon())
    return absl::OkStatus();
  const agents::Predictor::Belief dreamt =
      predicted > 0 ? predictor_->Decode(Select(dream_, indices)) : belief;
  if (predicted > 0) {
    Append("open_loop_loss", active_episodes, Distances(rows, dreamt));
    AddVectors(step, active_episodes, rows, dreamt, /*is_open_loop=*/true);
  }
  if (predicted >= 0) {
    const nn::SeededNoise noise(DeriveSeed(seed_, active_episodes[0].episode, step.time), 0,
                                all_rows.at(column::kReward).size(0), device_);
    dream_ = predictor_->Imagine(predicted == 0 ? step.state : dream_, all_rows, noise);
  }
  return AddVideoFrame("open-loop", step, active_episodes, dreamt);
}

void WorldModelMetrics::Append(const std::string& name, const ActiveEpisodes& active_episodes,
                               const Tensor& values) {
  const Array host = ToArray(values);
  for (size_t i = 0; i < active_episodes.size(); ++i)
    series_[name][active_episodes[i].episode].push_back(host.values<float>()[i]);
}

void WorldModelMetrics::AddVectors(const EvalStep& step, const ActiveEpisodes& active_episodes,
                                   const Tensors& rows, const agents::Predictor::Belief& belief,
                                   bool is_open_loop) {
  for (const auto& [name, decoded] : belief.observations) {
    if (decoded.dim() != 2) continue;
    const Array believed = ToArray(decoded);
    const Array real = ToArray(rows.at(column::Observation(name)).to(torch::kFloat32));
    for (int64_t i = 0; i < std::ssize(active_episodes); ++i) {
      const int64_t episode = active_episodes[i].episode;
      if (is_open_loop) {
        predictions_.AddOpenLoop(name, episode, step.time, real.row<float>(i),
                                 believed.row<float>(i));
      } else {
        predictions_.AddReconstruction(name, episode, real.row<float>(i), believed.row<float>(i));
      }
    }
  }
}

absl::Status WorldModelMetrics::AddVideoFrame(const std::string& name, const EvalStep& step,
                                              const ActiveEpisodes& active_episodes,
                                              const agents::Predictor::Belief& belief) {
  if (!belief.observations.contains(image_) || outputs_.videos.empty()) return absl::OkStatus();
  const auto picture = [](const Array& image) {
    return video::Enlarge(video::ToRgb(image), kLeastTileHeight);
  };
  for (int64_t i = 0;
       i < std::ssize(active_episodes) && active_episodes[i].episode < spec_.videos(); ++i) {
    const Tensor believed =
        (belief.observations.at(image_)[i] * 255).round().clamp(0, 255).to(torch::kUInt8);
    const auto entry = files_[active_episodes[i].episode].videos.try_emplace(
        name, absl::StrCat(outputs_.videos, name, "-", active_episodes[i].episode),
        spec_.video_format(), steps_per_second_);
    DW_RETURN_IF_ERROR(entry.first->second.Add(video::SideBySide(
        picture(EntryOf(step.rows.at(column::Observation(image_)), active_episodes[i].env)),
        picture(ToArray(believed)))));
  }
  return absl::OkStatus();
}

absl::Status WorldModelMetrics::Close(int64_t episode) {
  const auto node = files_.extract(episode);
  if (!node) return absl::OkStatus();
  for (auto& [name, video] : node.mapped().videos) DW_RETURN_IF_ERROR(video.Finish());
  if (outputs_.latents.empty()) return absl::OkStatus();
  const Path path = absl::StrCat(outputs_.latents, "latents-", episode, ".npy");
  DW_RETURN_IF_ERROR(MakeDirectories(absolute(path).parent_path()));
  return WriteFileAtomically(path, EncodeNpy(node.mapped().latents));
}

}  // namespace dreamweir::evaluation
