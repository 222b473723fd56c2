#include "common/evaluation/evaluation.h"

#include "common/agents/registry.h"
#include "common/agents/runtime/env_loop.h"
#include "common/agents/runtime/random_policy.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/evaluation/dream_metrics.h"
#include "common/evaluation/interval.h"
#include "common/evaluation/recorders.h"
#include "common/evaluation/world_model_metrics.h"
#include "common/run/episode_info.h"

namespace dreamweir::evaluation {
namespace {

constexpr int64_t kLongEpisode = 30'000;  // Atari's end after 27,000 steps.

using Observers = std::vector<std::unique_ptr<EvalObserver>>;

Spaces AgentSpaces(const envs::Env& env, const EvalOptions& options) {
  Spaces spaces = env.spaces();
  spaces.encoder = options.encoder;
  return spaces;
}

absl::StatusOr<Observers> MakeObservers(const v1::ExperimentSpec& spec, const Weights& weights,
                                        envs::Env& env, const EvalOptions& options,
                                        Scores& scores) {
  Observers observers;
  const Outputs& outputs = options.outputs;
  if (!outputs.videos.empty())
    observers.push_back(MakeVideoRecorder(spec.evaluation(), env, outputs.videos));
  if (!outputs.episodes.empty())
    observers.push_back(MakeEpisodeWriter(outputs.episodes, spec.env().life_loss()));
  std::unique_ptr<agents::Predictor> predictor;
  if (spec.evaluation().world_model() && spec.evaluation().policy() != "random")
    predictor = agents::MakePredictor(spec, AgentSpaces(env, options), options.device);
  if (predictor == nullptr) {
    if (outputs.latents.empty()) return observers;
    return InvalidArgument("latents come from a world model, and this evaluation has none");
  }
  DW_RETURN_IF_ERROR(nn::Load(weights.arrays, predictor->weights()));
  observers.push_back(std::make_unique<WorldModelMetrics>(
      std::move(predictor), spec.evaluation(), env.spaces(), outputs,
      DeriveSeed(options.seed, "open loop"), scores.series, scores.predictions));
  return observers;
}

// Only each environment's first episode counts: taking those that end first would favour short
// ones.
absl::Status PlayOneEach(const v1::EvaluationSpec& spec, const agents::Policy& policy,
                         envs::Env& env, const EvalOptions& options, const Observers& observers,
                         Scores& scores) {
  const int first = scores.summary.episodes_size();
  const uint64_t seed = DeriveSeed(options.seed, first);
  env.Reseed(DeriveSeed(seed, "envs"));
  agents::EnvLoop env_loop(env, policy,
                           spec.policy() == "exploring" ? agents::ActingMode::kCollect
                           : spec.greedy()              ? agents::ActingMode::kGreedy
                                                        : agents::ActingMode::kSample,
                           DeriveSeed(seed, "actions"));
  std::vector<EvalStep::ActiveEpisode> active_episodes;
  for (int64_t i = 0; i < env.size() && first + i < spec.episodes(); ++i) {
    active_episodes.push_back({i, first + i});
    scores.summary.add_episodes();
  }
  for (int64_t time = 0; !active_episodes.empty(); ++time) {
    if (options.stop.stop_requested()) return absl::CancelledError("interrupted");
    DW_ASSIGN_OR_RETURN(const agents::EnvLoop::StepResult step, env_loop.Step());
    for (int64_t unused = std::ssize(active_episodes); time == 0 && unused < env.size(); ++unused)
      env.Idle(unused);
    for (EvalStep::ActiveEpisode& active : active_episodes) {
      v1::Episode& episode = *scores.summary.mutable_episodes(static_cast<int>(active.episode));
      if (time > 0)
        episode.set_total_reward(episode.total_reward() +
                                 step.rows.at(column::kReward).values<float>()[active.env]);
      episode.set_length(time);
      active.last = step.ended.contains(active.env) || time == spec.max_episode_steps();
      if (active.last && !step.ended.contains(active.env)) ++scores.cut;
      if (step.ended.contains(active.env))
        *episode.mutable_info() = step.ended.at(active.env).info();
      if (active.last) env.Idle(active.env);
    }
    for (const auto& observer : observers)
      DW_RETURN_IF_ERROR(
          observer->OnStep({time, active_episodes, step.rows, env_loop.state(), step.ended}));
    std::erase_if(active_episodes,
                  [](const EvalStep::ActiveEpisode& active) { return active.last; });
    if (time == kLongEpisode && !active_episodes.empty() && options.on_long_episode)
      options.on_long_episode(time);
  }
  return absl::OkStatus();
}

void Summarize(Scores& scores) {
  std::vector<double> returns;
  returns.reserve(scores.summary.episodes_size());
  InfoAverager info;
  for (v1::Episode& episode : *scores.summary.mutable_episodes()) {
    returns.push_back(episode.total_reward());
    info.Add(episode);
    episode.clear_info();  // It would make the report of many episodes too large.
  }
  *scores.summary.mutable_info() = info.Summary();
  const double mean =
      std::reduce(returns.begin(), returns.end()) / static_cast<double>(returns.size());
  scores.summary.set_mean_return(mean);
  auto& metrics = *scores.summary.mutable_metrics();
  metrics["eval/episode_reward"] = mean;
  if (const std::optional<double> margin = MarginOfError(returns)) {
    metrics["eval/episode_reward_low"] = mean - *margin;
    metrics["eval/episode_reward_high"] = mean + *margin;
  }
  for (const auto& [name, error] : scores.predictions.Metrics()) metrics[name] = error;
  for (const auto& [name, figure] : scores.dream) metrics["eval/dream/" + name] = figure;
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
                                envs::Env& env, const EvalOptions& options) {
  const std::unique_ptr<agents::Policy> policy =
      spec.evaluation().policy() == "random"
          ? std::make_unique<agents::RandomPolicy>(env.spaces())
          : agents::MakePolicy(spec, AgentSpaces(env, options), options.device);
  DW_RETURN_IF_ERROR(nn::Load(weights.arrays, policy->weights()));
  Scores scores;
  scores.summary.set_env_steps(weights.env_steps);
  scores.summary.set_updates(weights.updates);
  DW_ASSIGN_OR_RETURN(Observers observers, MakeObservers(spec, weights, env, options, scores));
  const DreamMetrics* dream = nullptr;
  if (options.dream != nullptr) {
    auto observer = std::make_unique<DreamMetrics>(*options.dream, spec.dream(), env.spaces(),
                                                   DeriveSeed(options.seed, "dream"));
    dream = observer.get();
    observers.push_back(std::move(observer));
  }
  while (scores.summary.episodes_size() < spec.evaluation().episodes())
    DW_RETURN_IF_ERROR(PlayOneEach(spec.evaluation(), *policy, env, options, observers, scores));
  if (dream != nullptr) {
    DW_ASSIGN_OR_RETURN(scores.dream, dream->Measure(options.stop));
  }
  Summarize(scores);
  return scores;
}

}  // namespace dreamweir::evaluation
