#include "common/data/array_proto.h"

namespace dreamweir {

void MoveToProto(Arrays arrays, ArrayProtos& protos) {
  for (auto& [name, array] : arrays) {
    v1::Array& proto = protos[name];
    SetType(array.type(), proto);
    proto.set_data(std::move(array).TakeBytes());
  }
}

absl::StatusOr<Array> TakeFromProto(v1::Array& message) {
  DW_ASSIGN_OR_RETURN(ArrayType type, TypeOf(message, std::ssize(message.data())));
  return Array::FromBytes(std::move(type), std::move(*message.mutable_data()));
}

}  // namespace dreamweir
