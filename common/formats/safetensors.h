// Encodes and decodes the safetensors file format.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <string_view>

#include "common/data/array.h"

namespace dreamweir {

struct Safetensors {
  Arrays arrays;
  std::map<std::string, std::string> metadata;
};

std::string EncodeSafetensors(const Arrays& arrays,
                              const std::map<std::string, std::string>& metadata);

// Returns DataLoss if `bytes` are malformed or truncated.
absl::StatusOr<Safetensors> DecodeSafetensors(std::string_view bytes);

// Returns DataLoss if a file's first 8 bytes cannot begin a safetensors file, so that the rest need
// not be read.
absl::Status CheckSafetensorsStart(std::string_view start);

}  // namespace dreamweir
