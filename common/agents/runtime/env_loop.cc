#include "common/agents/runtime/env_loop.h"

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir::agents {

Player::Player(envs::Env& env, const Policy& policy, ActingMode mode, uint64_t seed,
               std::optional<Seats> seats)
    : env_(env),
      policy_(policy),
      mode_(mode),
      seed_(seed),
      state_(policy.InitialState(seats.value_or(Seats{env.size()}))),
      running_(env.size()),
      after_context_({DType::kUint8, {env.size()}}) {}

absl::StatusOr<Player::Turn> Player::Play() {
  Turn turn;
  DW_ASSIGN_OR_RETURN(turn.rows, turns_ == 0 ? env_.Reset() : env_.Step(actions_));
  Tally(turn);

  const c10::InferenceMode inference;
  const nn::SeededNoise noise(DeriveSeed(seed_, turns_++), 0, env_.size(), policy_.device());
  Policy::Decision decision =
      policy_.Act(nn::ToTensors(turn.rows, policy_.device()), state_, mode_, noise);
  state_ = std::move(decision.state);
  actions_ = nn::ToArrays(decision.columns);
  for (const auto& [name, column] : actions_) turn.rows[name] = column;
  turn.states = nn::ToArrays(decision.stored_state);
  return turn;
}

void Player::Tally(Turn& turn) {
  const auto rewards = turn.rows.at(column::kReward).values<float>();
  const auto is_first = turn.rows.at(column::kIsFirst).values<uint8_t>();
  const auto is_last = turn.rows.at(column::kIsLast).values<uint8_t>();
  for (int64_t i = 0; i < env_.size(); ++i) {
    v1::Episode& episode = running_[i];
    if (is_first[i] != 0) {
      episode.Clear();
    } else if (after_context_.values<uint8_t>()[i] == 0) {
      episode.set_total_reward(episode.total_reward() + rewards[i]);
      episode.set_length(episode.length() + 1);
      ++turn.steps;
    }
    if (is_last[i] != 0) turn.ended[i] = episode;
  }
  if (turn.rows.contains(column::kIsContext)) after_context_ = turn.rows.at(column::kIsContext);
}

}  // namespace dreamweir::agents
