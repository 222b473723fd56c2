#include "common/replay/table/sample_builder.h"

namespace dreamweir::replay {

SampleBuilder::SampleBuilder(const Schema& schema, const Window& window)
    : schema_(schema),
      window_(window),
      columns_(schema.columns.size()),
      states_(schema.states.size()) {}

void SampleBuilder::Add(Start start) {
  *response_.add_keys() = start.key();
  const char* state = start.chunk->StatesOf(start.row).data();
  for (size_t index = 0; const auto& [name, type] : schema_.states) {
    states_[index++].append(state, type.bytes());
    state += type.bytes();
  }
  const int64_t from = start.row - window_.lead;
  const int64_t to = start.row + window_.length;
  const Chunk* chunk = start.chunk;
  while (chunk->begin() > from) chunk = chunk->previous;
  for (; chunk != nullptr && chunk->begin() < to; chunk = chunk->next)
    chunk->AddRows(std::max(from, chunk->begin()), std::min(to, chunk->end()), columns_);
}

int64_t SampleBuilder::bytes(bool stored) const {
  int64_t bytes = count() * state_bytes_;
  if (!stored) return bytes + count() * (window_.lead + window_.length) * row_bytes_;
  for (const GrowingColumn& column : columns_) bytes += static_cast<int64_t>(column.data.size());
  return bytes;
}

v1::SampleResponse SampleBuilder::Finish() && {
  if (count() == 0) return {};
  for (size_t index = 0; const auto& [name, type] : schema_.columns) {
    v1::Column& column = (*response_.mutable_columns())[name];
    SetType(type.Times(window_.lead + window_.length).Times(count()), column);
    column.set_data(columns_[index].data);
    column.mutable_parts()->Swap(&columns_[index++].parts);
  }
  for (size_t index = 0; const auto& [name, type] : schema_.states) {
    v1::Array& state = (*response_.mutable_states())[name];
    SetType(type.Times(count()), state);
    state.set_data(std::move(states_[index++]));
  }
  return std::move(response_);
}

absl::Status Decompress(v1::SampleResponse& response) {
  Decompressor decompressor;
  for (auto& [name, column] : *response.mutable_columns()) {
    if (column.parts().empty()) continue;
    DW_ASSIGN_OR_RETURN(const ArrayType type, TypeOf(column));
    Array array(type);
    DW_RETURN_IF_ERROR(decompressor.Decode(column, array.values<char>()));
    column = PlainColumn(std::move(array));
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::replay
