#include "common/agents/runtime/env_loop.h"

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir::agents {

EnvLoop::EnvLoop(envs::Env& env, const Policy& policy, ActingMode mode, uint64_t seed,
                 std::optional<EnvSlice> slice, int64_t first)
    : env_(env),
      policy_(policy),
      mode_(mode),
      seed_(seed),
      first_(first),
      state_(policy.InitialState(slice.value_or(EnvSlice{env.size()}))),
      running_(env.size()),
      after_context_({DType::kUint8, {env.size()}}) {}

absl::StatusOr<EnvLoop::StepResult> EnvLoop::Step() {
  StepResult result;
  DW_ASSIGN_OR_RETURN(result.rows, steps_taken_ == 0 ? env_.Reset() : env_.Step(actions_));
  TrackEpisodes(result);
  Act(result);
  for (const auto& [name, column] : actions_) result.rows.insert_or_assign(name, column);
  return result;
}

void EnvLoop::Act(StepResult& result) {
  const nn::SeededNoise noise(DeriveSeed(seed_, steps_taken_++), first_, env_.size(),
                              policy_.device());
  if (fused_ != nullptr && !result.rows.contains(column::kIsContext)) {
    actions_ = fused_->Act(result.rows, state_, mode_, noise);
    return;
  }
  const c10::InferenceMode inference;
  if (on_capture_failure_ && captured_ == nullptr) {
    captured_ = std::make_unique<CapturedPolicy>();
    const absl::Status status = captured_->Capture(policy_, result.rows, state_, mode_);
    if (!status.ok()) on_capture_failure_(status);
  }
  std::optional<Policy::Decision> decision;
  if (captured_ != nullptr) decision = captured_->Act(result.rows, state_, noise);
  graph_replays_ += decision ? 1 : 0;
  if (!decision)
    decision = policy_.Act(nn::ToTensors(result.rows, policy_.device()), state_, mode_, noise);
  state_ = std::move(decision->state);
  actions_ = nn::ToArrays(decision->columns);
  result.states = nn::ToArrays(decision->stored_state);
}

void EnvLoop::TrackEpisodes(StepResult& result) {
  const auto rewards = result.rows.at(column::kReward).values<float>();
  const auto is_first = result.rows.at(column::kIsFirst).values<uint8_t>();
  const auto is_last = result.rows.at(column::kIsLast).values<uint8_t>();
  for (int64_t i = 0; i < env_.size(); ++i) {
    v1::Episode& episode = running_[i];
    if (is_first[i] != 0) {
      episode.Clear();
    } else if (after_context_.values<uint8_t>()[i] == 0) {
      episode.set_total_reward(episode.total_reward() + rewards[i]);
      episode.set_length(episode.length() + 1);
      ++result.steps;
    }
    if (is_last[i] == 0) continue;
    const std::map<std::string, double> info = env_.FinalInfo(i);
    result.ended[i] = episode;
    result.ended[i].mutable_info()->insert(info.begin(), info.end());
  }
  if (result.rows.contains(column::kIsContext)) after_context_ = result.rows.at(column::kIsContext);
}

}  // namespace dreamweir::agents
