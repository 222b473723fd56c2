#include "common/data/array_proto.h"

#include "common/base/status.h"

namespace dreamweir {

void MoveToProto(Arrays arrays, ArrayProtos& protos) {
  for (auto& [name, array] : arrays) {
    v1::Array& proto = protos[name];
    proto.set_data_type(static_cast<v1::DataType>(array.type().dtype));
    proto.mutable_shape()->Assign(array.type().shape.begin(), array.type().shape.end());
    proto.set_data(std::move(array).TakeBytes());
  }
}

absl::StatusOr<Arrays> MoveFromProto(ArrayProtos& protos) {
  Arrays arrays;
  for (auto& [name, proto] : protos) {
    if (proto.data_type() == v1::DATA_TYPE_UNSPECIFIED ||
        !v1::DataType_IsValid(proto.data_type())) {
      return InvalidArgument(name, " has no known data type");
    }
    ArrayType type{static_cast<DType>(proto.data_type()),
                   Shape(proto.shape().begin(), proto.shape().end())};
    DW_ASSIGN_OR_RETURN(
        arrays[name],
        Annotate(Array::FromBytes(std::move(type), std::move(*proto.mutable_data())), name));
  }
  return arrays;
}

}  // namespace dreamweir
