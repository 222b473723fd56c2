// Reads the files of tests/data/reference, or of DREAMWEIR_REFERENCE_DIR if that is set.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/tensors.h"

namespace dreamweir::test {

using Json = nlohmann::json;

Path ReferenceFile(const std::string& name);
Json ReadReference(const std::string& stem);

// Nested lists of numbers or booleans.
Tensor ToTensor(const Json& json, torch::ScalarType type = torch::kFloat64);

// One case, to be computed in one precision.
struct Case {
  Tensor Input(const std::string& key) const { return ToTensor(inputs.at(key), type); }
  double Number(const std::string& key) const { return inputs.at(key); }
  void Expect(const std::string& key, const Tensor& got) const {
    Expect(key, got, expected.at(key));
  }
  void Expect(const std::string& what, const Tensor& got, const Json& values) const;

  std::string name;
  Json inputs;
  Json expected;
  torch::ScalarType type;
  double tolerance;
};

// Runs the file's cases that are `wanted`, of which there must be one: in float64, and in float32
// on every path.
void ForEachCase(const std::string& stem, const std::function<bool(const Case&)>& wanted,
                 const std::function<void(const Case&)>& check, double float64_tolerance = 1e-9);

inline auto NamedLike(const std::string& prefix) {
  return [prefix](const Case& one) { return one.name.starts_with(prefix); };
}

}  // namespace dreamweir::test
