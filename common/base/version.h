#pragma once

#include <string_view>

namespace dreamweir {

// CMake reads the project's version from here. Processes can work together if their major and minor
// numbers match.
inline constexpr std::string_view kVersion = "0.1.0";

inline bool IsCompatible(std::string_view version) {
  return version.starts_with(kVersion.substr(0, kVersion.rfind('.') + 1));
}

}  // namespace dreamweir
