// Holds named tensors at one point in training: a checkpoint, a saved model, or weights sent to an
// actor. The encoding is safetensors, with a format version and a checksum in the metadata.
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
  // Only an export has these: the experiment's settings and the environment's spaces, as JSON.
  std::string settings, spaces;
  int64_t dream_steps = 0;
};

// On its way to an actor, a float32 array may be rounded to bfloat16. It then travels as bytes, two
// for each value of its last axis, under its name with this before it.
inline constexpr std::string_view kRoundedPrefix = "bfloat16:";

// Turns such arrays back into float32 ones under their own names.
absl::Status WidenRounded(Arrays& arrays);

// Returns OutOfRange, naming the array, if a value is not finite. That covers rounded arrays too.
absl::Status CheckFinite(const Weights& weights);

// Returns the CRC-32C of the arrays' names, types and contents.
uint32_t Checksum(const Arrays& arrays);

std::string EncodeWeights(const Weights& weights);

// Returns DataLoss if `bytes` are damaged, or FailedPrecondition if a later release wrote them.
absl::StatusOr<Weights> DecodeWeights(std::string_view bytes);
absl::StatusOr<Weights> ReadWeights(const Path& path);

}  // namespace dreamweir
