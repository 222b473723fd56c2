// The safetensors file format.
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

// DataLoss if `bytes` are malformed or cut short.
absl::StatusOr<Safetensors> DecodeSafetensors(std::string_view bytes);

// Tells from the first 8 bytes of a file whether the rest is worth reading.
absl::Status CheckSafetensorsStart(std::string_view start);

}  // namespace dreamweir
