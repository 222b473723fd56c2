// Turns the bytes of a file into a YAML tree, with the checks that yaml-cpp leaves out.
#pragma once

#include <absl/status/statusor.h>
#include <yaml-cpp/yaml.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dreamweir::config {

inline constexpr int64_t kLargestConfig = 1 << 20;
// Settings are stored with their aliases expanded, and with every default.
inline constexpr int64_t kLargestStoredConfig = 15 << 20;
inline constexpr int kDeepest = 32;

// Names a file or a command-line override in errors.
struct Source {
  std::string name;
  bool has_lines = true;
  bool is_stored = false;

  // Returns a place such as "cartpole.yaml:6".
  std::string Place(const YAML::Mark& mark) const;
};

// Returns the one document. Refuses text that is too large or too deep, also once its aliases are
// expanded.
absl::StatusOr<YAML::Node> ParseYaml(const std::string& text, const Source& source);

// Returns the items of `mapping`, with those of its merge keys. Refuses a key given twice.
absl::StatusOr<std::vector<std::pair<YAML::Node, YAML::Node>>> ItemsOf(const YAML::Node& mapping,
                                                                       const Source& source);

}  // namespace dreamweir::config
