#include "common/envs/simulation.h"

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
                           uint64_t seed, int64_t max_episode_steps)
    : simulation_(std::move(simulation)) {
  const Simulation::Description description = simulation_->Describe();
  spaces_.observations[IsImage(description.observation) ? "image" : "state"] =
      description.observation;
  spaces_.actions["action"] = description.action;
  max_episode_steps_ = max_episode_steps > 0 ? max_episode_steps : description.max_episode_steps;
  for (int64_t i = 0; i < count; ++i) instances_.push_back({Random(DeriveSeed(seed, i))});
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
    auto& [random, state, steps, ended] = instances_[i];
    if (std::exchange(ended, false)) {
      state = simulation_->Start(random);
      steps = 0;
      is_first[i] = 1;
    } else {
      const Simulation::Outcome outcome =
          simulation_->Step(state, actions.subspan(i * width, width));
      ended = ++steps >= max_episode_steps_ || outcome.terminated;
      reward[i] = static_cast<float>(outcome.reward);
      is_last[i] = ended;
      is_terminal[i] = outcome.terminated;
    }
    simulation_->Observe(state, observations, i);
  }
  return rows;
}

}  // namespace dreamweir::envs
