#include "common/data/array_proto.h"

namespace dreamweir {

void MoveToProto(Arrays arrays, ArrayProtos& protos) {
  for (auto& [name, array] : arrays) {
    v1::Array& proto = protos[name];
    SetType(array.type(), proto);
    proto.set_data(std::move(array).TakeBytes());
  }
}

}  // namespace dreamweir
