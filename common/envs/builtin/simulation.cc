#include "common/envs/builtin/simulation.h"

#include <algorithm>
#include <cmath>

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir::envs {

void Simulation::WriteVector(std::initializer_list<double> values, Array& observations,
                             int64_t row) {
  std::ranges::copy(values, observations.row<float>(row).begin());
}

SimulatedEnv::SimulatedEnv(std::unique_ptr<const Simulation> simulation, int64_t count,
                           uint64_t seed, int64_t max_episode_steps, int action_repeat)
    : simulation_(std::move(simulation)), action_repeat_(action_repeat) {
  const Simulation::Description description = simulation_->Describe();
  spaces_.observations[IsByteImage(description.observation) ? "image" : "state"] =
      description.observation;
  if (description.is_boolean) spaces_.discrete[spaces_.observations.begin()->first] = {};
  spaces_.actions["action"] = description.action;
  spaces_.steps_per_second = description.frames_per_second / action_repeat;
  max_episode_frames_ = max_episode_steps > 0
                            ? std::min(max_episode_steps, INT64_MAX / action_repeat) * action_repeat
                            : description.max_episode_steps;
  for (int64_t i = 0; i < count; ++i) instances_.push_back({Random(DeriveSeed(seed, i))});
}

void SimulatedEnv::Reseed(uint64_t seed) {
  for (int64_t i = 0; i < size(); ++i) instances_[i].random = Random(DeriveSeed(seed, i));
}

absl::StatusOr<std::optional<Array>> SimulatedEnv::Render(int64_t index) {
  Canvas canvas;
  if (!simulation_->Render(instances_[index].state, canvas)) return std::nullopt;
  return std::move(canvas).Take();
}

absl::StatusOr<Arrays> SimulatedEnv::Reset() {
  for (Instance& instance : instances_) instance.ended = true;
  return Advance({});
}

absl::StatusOr<Arrays> SimulatedEnv::Step(const Arrays& actions) {
  DW_ASSIGN_OR_RETURN(const std::vector<double> values, ReadActions(actions));
  return Advance(values);
}

absl::StatusOr<std::vector<double>> SimulatedEnv::ReadActions(const Arrays& actions) const {
  const auto& [name, space] = *spaces_.actions.begin();
  const auto found = actions.find(column::Action(name));
  if (found == actions.end() || found->second.type() != space.type.Times(size())) {
    return InvalidArgument(column::Action(name), " must be ", space.type.Times(size()).ToString());
  }
  std::vector<double> values;
  if (space.continuous()) {
    for (const float value : found->second.values<float>()) {
      if (std::isnan(value)) return InvalidArgument(found->first, " is not a number");
      values.push_back(value);
    }
    return values;
  }
  for (const int64_t choice : found->second.values<int64_t>()) {
    const int64_t count = space.choices[values.size() % space.choices.size()];
    if (choice < 0 || choice >= count) {
      return InvalidArgument(found->first, " must be from 0 to ", count - 1, ", not ", choice);
    }
    values.push_back(static_cast<double>(choice));
  }
  return values;
}

Arrays SimulatedEnv::Advance(std::span<const double> actions) {
  Arrays rows = BlankRows(spaces_, size());
  Array& observations = rows.at(column::Observation(spaces_.observations.begin()->first));
  const std::span<float> reward = rows.at(column::kReward).values<float>();
  const std::span<uint8_t> is_first = rows.at(column::kIsFirst).values<uint8_t>();
  const std::span<uint8_t> is_last = rows.at(column::kIsLast).values<uint8_t>();
  const std::span<uint8_t> is_terminal = rows.at(column::kIsTerminal).values<uint8_t>();
  const size_t width = actions.size() / instances_.size();
  for (int64_t i = 0; i < size(); ++i) {
    auto& [random, state, frames, ended] = instances_[i];
    if (std::exchange(ended, false)) {
      state = simulation_->Start(random);
      frames = 0;
      is_first[i] = 1;
    } else {
      for (int repeat = 0; repeat < action_repeat_ && !ended; ++repeat, ++frames_) {
        const Simulation::Outcome outcome =
            simulation_->Step(state, actions.subspan(i * width, width));
        ended = ++frames >= max_episode_frames_ || outcome.terminated;
        reward[i] += static_cast<float>(outcome.reward);
        is_terminal[i] = outcome.terminated;
      }
      is_last[i] = ended;
    }
    simulation_->Observe(state, observations, i);
  }
  return rows;
}

}  // namespace dreamweir::envs
