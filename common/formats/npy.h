// Reads and writes NumPy's .npy and .npz files.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/data/array.h"

namespace dreamweir {

std::string EncodeNpy(const Array& array);

// Decodes an .npy file. Booleans become uint8, and integer types that DType lacks become int32 or
// int64. Returns InvalidArgument for anything but real numbers, including pickled objects.
absl::StatusOr<Array> DecodeNpy(std::string bytes);

// Writes a compressed .npz file, replacing any file at `path`.
absl::Status WriteNpz(const Path& path, const Arrays& arrays);
// Reads all arrays of an .npz file as DecodeNpy() does. Errors name the file and the array.
absl::StatusOr<Arrays> ReadNpz(const Path& path);

}  // namespace dreamweir
