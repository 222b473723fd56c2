// Declares the limits that DIAMOND's actor-critic shares with its world model.
#pragma once

#include <absl/status/status.h>

#include <string_view>

namespace dreamweir::agents::diamond {

inline constexpr int kMostLevels = 8;

// Refuses, in the name of `key`, a number of channels that a group norm cannot divide.
absl::Status CheckGroups(std::string_view key, int channels);

}  // namespace dreamweir::agents::diamond
