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

// Converts nested lists of numbers or booleans to a tensor.
Tensor ToTensor(const Json& json, torch::ScalarType type = torch::kFloat64);

// Holds one reference case, to be computed in one precision.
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

// Runs `check` on each `wanted` case of the file, in float64 and then in float32 on every kernel
// path. The test fails if no case is wanted.
void ForEachCase(const std::string& stem, const std::function<bool(const Case&)>& wanted,
                 const std::function<void(const Case&)>& check, double float64_tolerance = 1e-9);

inline auto NamedLike(const std::string& prefix) {
  return [prefix](const Case& one) { return one.name.starts_with(prefix); };
}

}  // namespace dreamweir::test
