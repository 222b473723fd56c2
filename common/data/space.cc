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

Arrays BlankRows(const Spaces& spaces, int64_t count) {
  Arrays rows;
  for (const auto& [name, type] : spaces.observations) {
    rows[column::Observation(name)] = Array(type.Times(count));
  }
  rows[column::kReward] = Array({DType::kFloat32, {count}});
  for (const char* flag : column::kFlags) {
    rows[flag] = Array({DType::kUint8, {count}});
  }
  return rows;
}

}  // namespace dreamweir
