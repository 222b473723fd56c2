#pragma once

#include <string_view>

namespace dreamweir {

// CMake reads it from here. Processes work together if the first two numbers are the same.
inline constexpr std::string_view kVersion = "0.1.0";

inline bool IsCompatible(std::string_view version) {
  return version.starts_with(kVersion.substr(0, kVersion.rfind('.') + 1));
}

}  // namespace dreamweir
