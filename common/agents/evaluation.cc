#include "common/agents/evaluation.h"

#include <algorithm>

#include "common/agents/player.h"
#include "common/agents/registry.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/envs/registry.h"

namespace dreamweir::agents {
namespace {

constexpr int kLargestBatch = 100;

// Only each environment's first episode counts: taking those that end first would favour short
// ones.
absl::StatusOr<std::map<int64_t, v1::Episode>> PlayOneEach(const v1::ExperimentSpec& spec,
                                                           const Policy& policy, int count,
                                                           uint64_t seed,
                                                           const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(const auto env, envs::MakeEnv(spec.env(), count, DeriveSeed(seed, "envs")));
  Player player(*env, policy,
                spec.evaluation().greedy() ? ActingMode::kGreedy : ActingMode::kSample,
                DeriveSeed(seed, "actions"));
  std::map<int64_t, v1::Episode> episodes;
  while (std::ssize(episodes) < count) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    DW_ASSIGN_OR_RETURN(Player::Turn turn, player.Play());
    episodes.merge(turn.ended);
  }
  return episodes;
}

}  // namespace

absl::StatusOr<v1::Evaluation> Evaluate(const v1::ExperimentSpec& spec, const Weights& weights,
                                        uint64_t seed, torch::Device device,
                                        const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(const Spaces spaces, envs::SpacesOf(spec.env()));
  const std::unique_ptr<Policy> policy = MakePolicy(spec, spaces, device);
  DW_RETURN_IF_ERROR(nn::Load(weights.arrays, policy->weights()));

  v1::Evaluation evaluation;
  evaluation.set_env_steps(weights.env_steps);
  evaluation.set_updates(weights.updates);
  double total = 0;
  while (const int left = spec.evaluation().episodes() - evaluation.episodes_size()) {
    DW_ASSIGN_OR_RETURN(const auto episodes,
                        PlayOneEach(spec, *policy, std::min(left, kLargestBatch),
                                    DeriveSeed(seed, evaluation.episodes_size()), stop));
    for (const auto& [env, episode] : episodes) {
      *evaluation.add_episodes() = episode;
      total += episode.total_reward();
    }
  }
  evaluation.set_mean_return(total / evaluation.episodes_size());
  return evaluation;
}

}  // namespace dreamweir::agents
