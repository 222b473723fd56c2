#include "common/evaluation/dream_metrics.h"

#include <algorithm>

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir::evaluation {
namespace {

constexpr int64_t kLongestRollout = 30;
constexpr size_t kBatch = 32;

int64_t CountRows(const Arrays& rows) { return rows.at(column::kReward).rows(); }

Arrays LastRows(const Arrays& rows, int64_t most) {
  const int64_t count = std::min(most, CountRows(rows));
  return SliceRows(rows, CountRows(rows) - count, count);
}

Tensor PixelError(const Tensor& frames, const Tensor& real) {
  return (frames.to(torch::kFloat32) - real).abs().flatten(1).mean(1) / 255;
}

}  // namespace

DreamMetrics::DreamMetrics(dreams::WorldModel& model, const v1::DreamSpec& spec, Spaces spaces,
                           uint64_t seed)
    : model_(model),
      spaces_(std::move(spaces)),
      horizon_(std::min<int64_t>(spec.horizon(), kLongestRollout)),
      predicts_signs_(spec.diffusion().reward_end().signs()),
      seed_(seed) {}

absl::Status DreamMetrics::OnStep(const EvalStep& step) {
  for (const EvalStep::ActiveEpisode& active : step.active_episodes) {
    Episode& episode = episodes_[active.env];
    if (step.rows.at(column::kIsFirst).values<uint8_t>()[active.env] != 0) episode = {};
    AppendRows(SliceRows(step.rows, active.env, 1), episode.recent_rows);
    if (CountRows(episode.recent_rows) == 1) continue;
    Offer(episode.recent_rows, 1, single_steps_);
    if (++episode.steps < horizon_ && !active.last) continue;
    Offer(episode.recent_rows, std::exchange(episode.steps, 0), rollouts_);
    episode.recent_rows = LastRows(episode.recent_rows, model_.context_frames());
  }
  return absl::OkStatus();
}

void DreamMetrics::Offer(const Arrays& rows, int64_t steps, Reservoir& reservoir) {
  std::vector<Clip>& clips = reservoir.clips;
  const uint64_t place =
      ++reservoir.offered <= reservoir.capacity ? clips.size() : random_() % reservoir.offered;
  if (place >= reservoir.capacity) return;
  if (place == clips.size()) clips.emplace_back();
  clips[place] = {LastRows(rows, model_.context_frames() + steps), steps};
}

absl::StatusOr<Tensors> DreamMetrics::Predict(const Reservoir& reservoir,
                                              const std::stop_token& stop) const {
  const std::string image = column::Observation(spaces_.observations.begin()->first);
  std::map<std::string, std::vector<Tensor>> pieces;
  for (size_t first = 0; first < reservoir.clips.size(); first += kBatch) {
    const auto clips =
        std::span(reservoir.clips).subspan(first, std::min(kBatch, reservoir.clips.size() - first));
    std::vector<Spawn> spawns;
    std::vector<int64_t> lengths;
    for (const auto& [rows, steps] : clips) {
      spawns.push_back(
          SpawnAt(rows, spaces_, CountRows(rows) - 1 - steps, model_.context_frames()));
      lengths.push_back(steps);
    }
    // A clip that has ended repeats its last row, which does not count.
    const auto real_rows = [&](int64_t step) {
      Arrays batch;
      for (const auto& [rows, steps] : clips)
        AppendRows(SliceRows(rows, CountRows(rows) - 1 - std::max<int64_t>(0, steps - step), 1),
                   batch);
      return nn::ToTensors(batch, model_.device());
    };
    Tensors state = model_.Begin(spawns);
    Tensors real = real_rows(0);
    const Tensor still = real.at(image);
    for (int64_t step = 1; step <= std::ranges::max(lengths); ++step) {
      if (stop.stop_requested()) return absl::CancelledError("interrupted");
      state.merge(real);
      const nn::SeededNoise noise(DeriveSeed(seed_, first, step), 0, std::ssize(clips),
                                  model_.device());
      state = model_.Step(state, noise, /*details=*/false);
      real = real_rows(step);
      const Tensor counts = torch::tensor(lengths) >= step;
      const auto add = [&](const char* name, const Tensor& values) {
        pieces[name].push_back(values.cpu().to(torch::kFloat64).masked_select(counts));
      };
      add("error", PixelError(state.at(image), real.at(image)));
      add("still", PixelError(still, real.at(image)));
      if (!state.contains(column::kReward)) continue;
      add("reward", state.at(column::kReward));
      add("real_reward", real.at(column::kReward));
      add("end", state.at(column::kIsTerminal));
      add("real_end", real.at(column::kIsTerminal));
    }
  }
  Tensors all;
  for (const auto& [name, values] : pieces) all[name] = torch::cat(values);
  return all;
}

absl::StatusOr<std::map<std::string, double>> DreamMetrics::Measure(
    const std::stop_token& stop) const {
  const c10::InferenceMode inference;
  std::map<std::string, double> figures;
  if (single_steps_.clips.empty()) return figures;
  DW_ASSIGN_OR_RETURN(const Tensors steps, Predict(single_steps_, stop));
  DW_ASSIGN_OR_RETURN(const Tensors rollouts, Predict(rollouts_, stop));
  const auto mean = [&](const char* name, const Tensor& values) {
    if (values.numel() > 0) figures[name] = values.mean().item<double>();
  };
  mean("step_error", steps.at("error"));
  mean("step_error_if_still", steps.at("still"));
  if (!rollouts.empty()) {
    mean("rollout_error", rollouts.at("error"));
    mean("rollout_error_if_still", rollouts.at("still"));
  }
  if (!steps.contains("reward")) return figures;

  const Tensor real = predicts_signs_ ? steps.at("real_reward").sign() : steps.at("real_reward");
  const Tensor miss = steps.at("reward") - real;
  mean("reward_error", miss.abs());
  if (!real.max().equal(real.min()))
    mean("reward_r2", 1 - miss.square() / (real - real.mean()).square().mean());
  const Tensor ends = steps.at("real_end") != 0;
  mean("ends_predicted", steps.at("end").masked_select(ends));
  mean("false_ends", steps.at("end").masked_select(~ends));
  return figures;
}

}  // namespace dreamweir::evaluation
