// Says what a stored encoder may do. A file may be anybody's work, so it can only do arithmetic on
// tensors: it cannot touch a file, run code, read unwritten memory or change an argument.
#pragma once

#include <absl/status/status.h>

#include <span>
#include <string_view>

#include "dreamweir/v1/encoder.pb.h"

namespace dreamweir {

// Returns the ATen operators that a graph may call. Each of them can also become ONNX. Most others
// are rewritten as these when a module is exported.
std::span<const std::string_view> EncoderOperators();

// Returns InvalidArgument if the graph calls anything else, or refers to a value that it lacks.
absl::Status CheckEncoderGraph(const v1::EncoderGraph& graph);

}  // namespace dreamweir
