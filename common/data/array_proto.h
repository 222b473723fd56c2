// Converts arrays to and from protobuf messages.
#pragma once

#include <absl/status/statusor.h>

#include "common/base/status.h"
#include "common/data/array.h"
#include "dreamweir/v1/array.pb.h"

namespace dreamweir {

using ArrayProtos = google::protobuf::Map<std::string, v1::Array>;

// Returns the type of a v1::Array, or of a message with the same fields. Returns InvalidArgument
// unless the dtype is known and the type takes exactly `size` bytes.
template <typename Message>
absl::StatusOr<ArrayType> TypeOf(const Message& message, int64_t size) {
  if (message.data_type() == v1::DATA_TYPE_UNSPECIFIED ||
      !v1::DataType_IsValid(message.data_type())) {
    return InvalidArgument("its data type is not known");
  }
  ArrayType type{static_cast<DType>(message.data_type()),
                 Shape(message.shape().begin(), message.shape().end())};
  DW_RETURN_IF_ERROR(type.CheckHolds(size));
  return type;
}

// Returns the type that a message declares, whatever its data. It must have been checked.
inline ArrayType DeclaredTypeOf(const v1::Array& message) {
  return {static_cast<DType>(message.data_type()),
          Shape(message.shape().begin(), message.shape().end())};
}

template <typename Message>
void SetType(const ArrayType& type, Message& message) {
  message.set_data_type(static_cast<v1::DataType>(type.dtype));
  message.mutable_shape()->Assign(type.shape.begin(), type.shape.end());
}

absl::StatusOr<Array> TakeFromProto(v1::Array& message);

// Moves `arrays` into `protos` without copying their bytes.
void MoveToProto(Arrays arrays, ArrayProtos& protos);

}  // namespace dreamweir
