#include "common/evaluation/evaluation.h"

#include "common/evaluation/interval.h"
#include "common/evaluation/world_model_metrics.h"
#include "common/evaluation/random_policy.h"
#include "common/evaluation/recorders.h"
#include "common/agents/runtime/env_loop.h"
#include "common/agents/registry.h"
#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir::agents {
namespace {

constexpr int64_t kLongEpisode = 30'000;  // Atari's end after 27,000 steps.

using Audience = std::vector<std::unique_ptr<Spectator>>;

absl::StatusOr<Audience> Gather(const v1::ExperimentSpec& spec, const Weights& weights,
                                envs::Env& env, const Trial& trial, Series& series) {
  Audience audience;
  const Outputs& outputs = trial.outputs;
  if (!outputs.videos.empty())
    audience.push_back(MakeCamera(spec.evaluation(), env, outputs.videos));
  if (!outputs.episodes.empty())
    audience.push_back(MakeScribe(outputs.episodes, spec.env().life_loss()));
  std::unique_ptr<Predictor> predictor;
  if (spec.evaluation().world_model() && spec.evaluation().policy() != "random")
    predictor = MakePredictor(spec, env.spaces(), trial.device);
  if (predictor == nullptr) {
    if (outputs.latents.empty()) return audience;
    return InvalidArgument("latents come from a world model, and this evaluation has none");
  }
  DW_RETURN_IF_ERROR(nn::Load(weights.arrays, predictor->weights()));
  audience.push_back(std::make_unique<ModelJudge>(std::move(predictor), spec.evaluation(),
                                                  env.spaces(), outputs,
                                                  DeriveSeed(trial.seed, "open loop"), series));
  return audience;
}

// Only each environment's first episode counts: taking those that end first would favour short
// ones.
absl::Status PlayOneEach(const v1::EvaluationSpec& spec, const Policy& policy, envs::Env& env,
                         const Trial& trial, const Audience& audience, Scores& scores) {
  const int first = scores.summary.episodes_size();
  const uint64_t seed = DeriveSeed(trial.seed, first);
  env.Reseed(DeriveSeed(seed, "envs"));
  Player player(env, policy,
                spec.policy() == "exploring" ? ActingMode::kCollect
                : spec.greedy()              ? ActingMode::kGreedy
                                             : ActingMode::kSample,
                DeriveSeed(seed, "actions"));
  std::vector<Moment::Seat> seats;
  for (int64_t i = 0; i < env.size() && first + i < spec.episodes(); ++i) {
    seats.push_back({i, first + i});
    scores.summary.add_episodes();
  }
  for (int64_t time = 0; !seats.empty(); ++time) {
    if (trial.stop.stop_requested()) return absl::CancelledError("interrupted");
    DW_ASSIGN_OR_RETURN(const Player::Turn turn, player.Play());
    for (int64_t unused = std::ssize(seats); time == 0 && unused < env.size(); ++unused)
      env.Idle(unused);
    for (Moment::Seat& seat : seats) {
      v1::Episode& episode = *scores.summary.mutable_episodes(static_cast<int>(seat.episode));
      if (time > 0)
        episode.set_total_reward(episode.total_reward() +
                                 turn.rows.at(column::kReward).values<float>()[seat.env]);
      episode.set_length(time);
      seat.last = turn.ended.contains(seat.env) || time == spec.max_episode_steps();
      if (seat.last && !turn.ended.contains(seat.env)) ++scores.cut;
      if (seat.last) env.Idle(seat.env);
    }
    for (const auto& spectator : audience)
      DW_RETURN_IF_ERROR(spectator->See({time, seats, turn.rows, player.state()}));
    std::erase_if(seats, [](const Moment::Seat& seat) { return seat.last; });
    if (time == kLongEpisode && !seats.empty() && trial.on_long_episode)
      trial.on_long_episode(time);
  }
  return absl::OkStatus();
}

void Summarize(Scores& scores) {
  std::vector<double> returns;
  returns.reserve(scores.summary.episodes_size());
  for (const v1::Episode& episode : scores.summary.episodes())
    returns.push_back(episode.total_reward());
  const double mean =
      std::reduce(returns.begin(), returns.end()) / static_cast<double>(returns.size());
  scores.summary.set_mean_return(mean);
  auto& metrics = *scores.summary.mutable_metrics();
  metrics["eval/episode_reward"] = mean;
  if (const std::optional<double> margin = MarginOfError(returns)) {
    metrics["eval/episode_reward_low"] = mean - *margin;
    metrics["eval/episode_reward_high"] = mean + *margin;
  }
  for (const auto& [name, episodes] : scores.series) {
    double sum = 0;
    double count = 0;
    for (const std::vector<float>& values : episodes) {
      sum = std::accumulate(values.begin(), values.end(), sum);
      count += static_cast<double>(values.size());
    }
    if (count > 0) metrics["eval/" + name] = sum / count;
  }
}

}  // namespace

absl::StatusOr<Scores> Evaluate(const v1::ExperimentSpec& spec, const Weights& weights,
                                envs::Env& env, const Trial& trial) {
  const std::unique_ptr<Policy> policy = spec.evaluation().policy() == "random"
                                             ? std::make_unique<RandomPolicy>(env.spaces())
                                             : MakePolicy(spec, env.spaces(), trial.device);
  DW_RETURN_IF_ERROR(nn::Load(weights.arrays, policy->weights()));
  Scores scores;
  scores.summary.set_env_steps(weights.env_steps);
  scores.summary.set_updates(weights.updates);
  DW_ASSIGN_OR_RETURN(const Audience audience, Gather(spec, weights, env, trial, scores.series));
  while (scores.summary.episodes_size() < spec.evaluation().episodes())
    DW_RETURN_IF_ERROR(PlayOneEach(spec.evaluation(), *policy, env, trial, audience, scores));
  Summarize(scores);
  return scores;
}

}  // namespace dreamweir::agents
