// Helpers and matchers that most tests need.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/data/array.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::test {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Path SourceDirectory();
Path ProgramDirectory();

// Throws, which fails and ends the test, unless `status` is OK.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

MATCHER_P2(FailsWith, code, words, "") {
  *result_listener << "which is " << StatusOf(arg);
  return StatusOf(arg).code() == code && StatusOf(arg).message().find(words) != std::string::npos;
}
inline auto IsRefused(const std::string& words) {
  return FailsWith(absl::StatusCode::kInvalidArgument, words);
}

// Returns the resolved settings of a tiny DreamerV3 on CartPole, with `overrides` applied.
v1::ExperimentSpec TinySpec(const std::vector<std::string>& overrides = {});

// Returns `values` as a one-dimensional int64 array.
Array Numbers(const std::vector<int64_t>& values);

template <typename T>
std::vector<T> ValuesOf(const Array& array) {
  return {array.values<T>().begin(), array.values<T>().end()};
}

}  // namespace dreamweir::test
