// Moves arrays into and out of messages, without copying their bytes.
#pragma once

#include <absl/status/statusor.h>

#include "common/data/array.h"
#include "dreamweir/v1/array.pb.h"

namespace dreamweir {

using ArrayProtos = google::protobuf::Map<std::string, v1::Array>;

void MoveToProto(Arrays arrays, ArrayProtos& protos);

// InvalidArgument, naming the array, if one is malformed.
absl::StatusOr<Arrays> MoveFromProto(ArrayProtos& protos);

}  // namespace dreamweir
