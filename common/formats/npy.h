// NumPy's .npy and .npz files.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/data/array.h"

namespace dreamweir {

std::string EncodeNpy(const Array& array);

// Booleans become bytes, and integers of other sizes are widened. InvalidArgument for anything but
// numbers, and so for pickled objects.
absl::StatusOr<Array> DecodeNpy(std::string bytes);

// Compressed.
absl::Status WriteNpz(const Path& path, const Arrays& arrays);
// Errors name the file and the array.
absl::StatusOr<Arrays> ReadNpz(const Path& path);

}  // namespace dreamweir
