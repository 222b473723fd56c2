// Named tensors at a point in training: a checkpoint, a saved model, or weights on their way to an
// actor. Stored as safetensors, with a format version and a checksum in the metadata.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/data/array.h"

namespace dreamweir {

struct Weights {
  Arrays arrays;
  int64_t updates = 0;
  int64_t env_steps = 0;
  // Only in an export, as JSON: the experiment, and the environment's spaces.
  std::string settings, spaces;
  int64_t dream_steps = 0;
};

// Of the names, types and contents.
uint32_t Checksum(const Arrays& arrays);

std::string EncodeWeights(const Weights& weights);

// DataLoss if they are damaged; FailedPrecondition if a later release wrote them.
absl::StatusOr<Weights> DecodeWeights(std::string_view bytes);
absl::StatusOr<Weights> ReadWeights(const Path& path);

}  // namespace dreamweir
