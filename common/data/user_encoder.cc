#include "common/data/user_encoder.h"

#include <algorithm>

namespace dreamweir {

Arrays ExampleRows(const Spaces& spaces, int64_t count) {
  Arrays rows = BlankRows(spaces, count);
  if (spaces.encoder == nullptr) return rows;
  for (const v1::EncoderInput& input : spaces.encoder->graph.inputs()) {
    const std::string& example = input.example().data();
    for (int64_t i = 0; i < count; ++i) {
      const std::span<char> row = rows.at(column::Observation(input.name())).row<char>(i);
      std::copy_n(example.begin(), std::min(example.size(), row.size()), row.begin());
    }
  }
  return rows;
}

}  // namespace dreamweir
