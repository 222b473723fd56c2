#include "common/data/space.h"

#include <algorithm>
#include <utility>

namespace dreamweir {

ActionSpace ActionSpace::Discrete(int64_t choices) {
  return {.type = {DType::kInt64, {}}, .choices = {choices}};
}

ActionSpace ActionSpace::MultiDiscrete(std::vector<int64_t> choices) {
  return {.type = {DType::kInt64, {std::ssize(choices)}}, .choices = std::move(choices)};
}

ActionSpace ActionSpace::MultiBinary(int64_t size) {
  return MultiDiscrete(std::vector<int64_t>(size, 2));
}

ActionSpace ActionSpace::Continuous(std::vector<float> low, std::vector<float> high) {
  return {
      .type = {DType::kFloat32, {std::ssize(low)}}, .low = std::move(low), .high = std::move(high)};
}

bool IsBoard(const ArrayType& image) {
  constexpr int64_t kLargestBoard = 256;
  return image.shape[0] * image.shape[1] <= kLargestBoard;
}

bool HasImages(const Spaces& spaces) {
  return std::ranges::any_of(spaces.observations,
                             [&](const auto& named) { return spaces.IsImage(named.first); });
}

bool HasPictures(const Spaces& spaces) {
  return std::ranges::any_of(spaces.observations, [&](const auto& named) {
    return spaces.IsImage(named.first) && !IsBoard(named.second);
  });
}

Spaces CriticSpaces(const Spaces& spaces) {
  Spaces critic = spaces;
  critic.observations = std::exchange(critic.critic_observations, {});
  critic.encoder = nullptr;
  return critic;
}

int64_t CountChoices(const Spaces& spaces) {
  int64_t count = 0;
  for (const auto& [name, space] : spaces.actions) {
    for (const int64_t choices : space.choices) count += choices;
  }
  return count;
}

Arrays BlankRows(const Spaces& spaces, int64_t count) {
  Arrays rows;
  for (const auto* observations : {&spaces.observations, &spaces.critic_observations}) {
    for (const auto& [name, type] : *observations)
      rows[column::Observation(name)] = Array(type.Times(count));
  }
  if (spaces.has_action_mask) {
    Array& mask = rows[column::kActionMask] = Array({DType::kUint8, {count, CountChoices(spaces)}});
    std::ranges::fill(mask.values<uint8_t>(), 1);
  }
  rows[column::kReward] = Array({DType::kFloat32, {count}});
  for (const char* flag : column::kFlags) {
    rows[flag] = Array({DType::kUint8, {count}});
  }
  return rows;
}

}  // namespace dreamweir
