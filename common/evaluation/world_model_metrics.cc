#include "common/evaluation/world_model_metrics.h"

#include "common/evaluation/recorders.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/formats/npy.h"
#include "common/video/picture.h"

namespace dreamweir::agents {
namespace {

constexpr int64_t kLeastTileHeight = 32;

using nn::Select;

Tensor Distances(const Tensors& rows, const Predictor::Belief& belief) {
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

ModelJudge::ModelJudge(std::unique_ptr<Predictor> predictor, v1::EvaluationSpec spec,
                       const Spaces& spaces, Outputs outputs, uint64_t seed, Series& series)
    : predictor_(std::move(predictor)),
      spec_(std::move(spec)),
      outputs_(std::move(outputs)),
      seed_(seed),
      series_(series),
      device_(predictor_->weights().begin()->second.device()) {
  for (const auto& [name, type] : spaces.observations) {
    if (IsByteImage(type) && image_.empty()) image_ = name;
  }
  for (const char* name : {"reconstruction_loss", "reward_pred_loss", "open_loop_loss"})
    series_[name].resize(spec_.episodes());
}

absl::Status ModelJudge::See(const Moment& moment) {
  Seats acting;
  for (const Moment::Seat& seat : moment.seats) {
    if (seat.last) DW_RETURN_IF_ERROR(Close(seat.episode));
    if (!seat.last) acting.push_back(seat);
  }
  return acting.empty() ? absl::OkStatus() : Judge(moment, acting);
}

absl::Status ModelJudge::Judge(const Moment& moment, const Seats& seats) {
  const c10::InferenceMode inference;
  std::vector<int64_t> envs(seats.size());
  std::ranges::transform(seats, envs.begin(), &Moment::Seat::env);
  const Tensor indices = torch::tensor(envs).to(device_);
  const Tensors all_rows = nn::ToTensors(moment.rows, device_);
  const Tensors rows = Select(all_rows, indices);

  const Predictor::Belief belief = predictor_->Decode(Select(moment.state, indices));
  Note("reconstruction_loss", seats, Distances(rows, belief));
  if (moment.time > 0)
    Note("reward_pred_loss", seats, (rows.at(column::kReward) - belief.reward).abs());
  DW_RETURN_IF_ERROR(Film("reconstruction", moment, seats, belief));
  for (int64_t i = 0; !outputs_.latents.empty() && i < std::ssize(seats); ++i)
    AppendRows(ToArray(belief.latent.narrow(0, i, 1)), files_[seats[i].episode].latents);

  const int64_t predicted = moment.time + 1 - spec_.open_loop_context();
  if (spec_.open_loop_horizon() == 0 || predicted > spec_.open_loop_horizon())
    return absl::OkStatus();
  const Predictor::Belief dreamt =
      predicted > 0 ? predictor_->Decode(Select(dream_, indices)) : belief;
  if (predicted > 0) Note("open_loop_loss", seats, Distances(rows, dreamt));
  if (predicted >= 0) {
    const nn::SeededNoise noise(DeriveSeed(seed_, seats[0].episode, moment.time), 0,
                                all_rows.at(column::kReward).size(0), device_);
    dream_ = predictor_->Imagine(predicted == 0 ? moment.state : dream_, all_rows, noise);
  }
  return Film("open-loop", moment, seats, dreamt);
}

void ModelJudge::Note(const std::string& name, const Seats& seats, const Tensor& values) {
  const Array host = ToArray(values);
  for (size_t i = 0; i < seats.size(); ++i)
    series_[name][seats[i].episode].push_back(host.values<float>()[i]);
}

absl::Status ModelJudge::Film(const std::string& name, const Moment& moment, const Seats& seats,
                              const Predictor::Belief& belief) {
  if (image_.empty() || outputs_.videos.empty()) return absl::OkStatus();
  const auto picture = [](const Array& image) {
    return telemetry::Enlarge(telemetry::ToRgb(image), kLeastTileHeight);
  };
  for (int64_t i = 0; i < std::ssize(seats) && seats[i].episode < spec_.videos(); ++i) {
    const Tensor believed =
        (belief.observations.at(image_)[i] * 255).round().clamp(0, 255).to(torch::kUInt8);
    const auto entry = files_[seats[i].episode].videos.try_emplace(
        name, absl::StrCat(outputs_.videos, name, "-", seats[i].episode), spec_.video_format());
    DW_RETURN_IF_ERROR(entry.first->second.Add(telemetry::SideBySide(
        picture(EntryOf(moment.rows.at(column::Observation(image_)), seats[i].env)),
        picture(ToArray(believed)))));
  }
  return absl::OkStatus();
}

absl::Status ModelJudge::Close(int64_t episode) {
  const auto node = files_.extract(episode);
  if (!node) return absl::OkStatus();
  for (auto& [name, video] : node.mapped().videos) DW_RETURN_IF_ERROR(video.Finish());
  if (outputs_.latents.empty()) return absl::OkStatus();
  const Path path = absl::StrCat(outputs_.latents, "latents-", episode, ".npy");
  DW_RETURN_IF_ERROR(MakeDirectories(absolute(path).parent_path()));
  return WriteFileAtomically(path, EncodeNpy(node.mapped().latents));
}

}  // namespace dreamweir::agents
