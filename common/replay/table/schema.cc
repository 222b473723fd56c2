#include "common/replay/table/schema.h"

#include <cmath>
#include <set>

namespace dreamweir::replay {
namespace {

// Leaves room to add to a row's number without overflow.
constexpr int64_t kLastRow = int64_t{1} << 60;
constexpr int64_t kLongestInterval = 1 << 24;

// What is left of each array's type without the `leading` axes, which it must have.
template <typename Message>
absl::StatusOr<RowTypes> RowTypesOf(const google::protobuf::Map<std::string, Message>& arrays,
                                    const Shape& leading) {
  RowTypes types;
  for (const auto& [name, array] : arrays) {
    DW_ASSIGN_OR_RETURN(const ArrayType whole, Annotate(TypeOf(array), name));
    const auto axes = std::min(std::ssize(leading), std::ssize(whole.shape));
    const ArrayType row{whole.dtype, Shape(whole.shape.begin() + axes, whole.shape.end())};
    ArrayType expected = row;
    expected.shape.insert(expected.shape.begin(), leading.begin(), leading.end());
    if (whole != expected)
      return InvalidArgument(name, " must be ", expected.ToString(), ", not ", whole.ToString());
    if (row.bytes() == 0) return InvalidArgument(name, " has empty rows: ", whole.ToString());
    types.emplace(name, row);
  }
  return types;
}

absl::Status CheckSame(const RowTypes& given, const RowTypes& table) {
  for (const auto& [name, type] : given) {
    const auto found = table.find(name);
    if (found == table.end()) return InvalidArgument("the table has no ", name);
    if (type != found->second) {
      return InvalidArgument("a row of ", name, " must be ", found->second.ToString(), ", not ",
                             type.ToString());
    }
  }
  for (const auto& [name, type] : table) {
    if (!given.contains(name)) return InvalidArgument(name, " is missing");
  }
  return absl::OkStatus();
}

absl::Status CheckRow(int64_t row) {
  if (row >= 0 && row <= kLastRow) return absl::OkStatus();
  return InvalidArgument("a key's row cannot be ", row);
}

absl::StatusOr<Schema> SchemaOf(const v1::Chunk& chunk) {
  DW_RETURN_IF_ERROR(CheckRow(chunk.first().row()));
  if (chunk.state_interval() < 0 || chunk.state_interval() > kLongestInterval)
    return InvalidArgument("state_interval cannot be ", chunk.state_interval());
  if (chunk.columns().empty()) return InvalidArgument("a chunk must have columns");
  for (const auto& [name, column] : chunk.columns()) {
    if (column.shape().empty() || column.shape(0) < 1) return InvalidArgument(name, " has no rows");
    if (column.parts_size() > 1 || (column.parts_size() == 1 && column.parts(0).skip() != 0))
      return InvalidArgument(name, " must be plain, or one whole Zstandard frame");
    // Which of two is at fault is not known, and a map has no order.
    if (const auto& [other, first] = *chunk.columns().begin(); column.shape(0) != first.shape(0)) {
      return InvalidArgument(name, " has ", column.shape(0), " rows, but ", other, " has ",
                             first.shape(0));
    }
  }
  Schema schema{.state_interval = std::max<int64_t>(1, chunk.state_interval())};
  DW_ASSIGN_OR_RETURN(schema.columns, RowTypesOf(chunk.columns(), {RowsOf(chunk)}));
  const int64_t first = chunk.first().row();
  const int64_t starts = CountStarts(first, first + RowsOf(chunk), schema.state_interval);
  DW_ASSIGN_OR_RETURN(schema.states, RowTypesOf(chunk.states(), {starts}));
  if (!chunk.priorities().empty()) DW_RETURN_IF_ERROR(CheckPriorities(chunk.priorities(), starts));
  return schema;
}

absl::Status CheckApart(const google::protobuf::RepeatedPtrField<v1::Chunk>& chunks) {
  std::set<std::tuple<uint64_t, uint64_t, int64_t, int64_t>> spans;
  for (const v1::Chunk& chunk : chunks) {
    const v1::RowKey& first = chunk.first();
    spans.emplace(first.stream(), first.incarnation(), first.row(), first.row() + RowsOf(chunk));
  }
  const auto overlap = std::ranges::adjacent_find(spans, [](const auto& one, const auto& next) {
    return get<0>(one) == get<0>(next) && get<1>(one) == get<1>(next) && get<3>(one) > get<2>(next);
  });
  if (overlap == spans.end()) return absl::OkStatus();
  return InvalidArgument("two chunks of stream ", get<0>(*overlap), " overlap");
}

}  // namespace

int64_t BytesOf(const RowTypes& types) {
  int64_t bytes = 0;
  for (const auto& [name, type] : types) bytes += type.bytes();
  return bytes;
}

absl::StatusOr<Schema> Schema::Of(const v1::AppendRequest& request) {
  DW_ASSIGN_OR_RETURN(Schema schema, SchemaOf(request.chunks(0)));
  for (int i = 1; i < request.chunks_size(); ++i) {
    DW_ASSIGN_OR_RETURN(const Schema other, SchemaOf(request.chunks(i)));
    DW_RETURN_IF_ERROR(other.CheckSameAs(schema));
  }
  DW_RETURN_IF_ERROR(CheckApart(request.chunks()));
  return schema;
}

absl::Status Schema::CheckSameAs(const Schema& table) const {
  DW_RETURN_IF_ERROR(CheckSame(columns, table.columns));
  if (state_interval == table.state_interval) return CheckSame(states, table.states);
  return InvalidArgument("state_interval must be ", table.state_interval, ", not ", state_interval);
}

absl::StatusOr<int64_t> Schema::CheckStates(const v1::UpdateStatesRequest& request) const {
  DW_RETURN_IF_ERROR(CheckAreStarts(request.keys()));
  if (request.states().empty() || request.states().begin()->second.shape_size() < 2)
    return InvalidArgument("states must be shaped [keys, starts, ...]");
  const int64_t starts = request.states().begin()->second.shape(1);
  DW_ASSIGN_OR_RETURN(const RowTypes given,
                      RowTypesOf(request.states(), {request.keys_size(), starts}));
  DW_RETURN_IF_ERROR(CheckSame(given, states));
  return starts;
}

absl::Status Schema::CheckAreStarts(
    const google::protobuf::RepeatedPtrField<v1::RowKey>& keys) const {
  for (const v1::RowKey& key : keys) {
    DW_RETURN_IF_ERROR(CheckRow(key.row()));
    if (key.row() % state_interval != 0) {
      return InvalidArgument("row ", key.row(), " is no start: state_interval is ", state_interval);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFrames(const v1::Chunk& chunk, Decompressor& decompressor) {
  for (const auto& [name, column] : chunk.columns()) {
    if (column.parts().empty() || !column.parts(0).compressed()) continue;
    const size_t size = column.parts(0).keep();
    const auto content = std::make_unique_for_overwrite<char[]>(size);
    DW_RETURN_IF_ERROR(Annotate(decompressor.Decode(column, {content.get(), size}), name));
  }
  return absl::OkStatus();
}

absl::Status CheckPriorities(std::span<const float> priorities, int64_t count) {
  if (std::ssize(priorities) != count)
    return InvalidArgument("there must be ", count, " priorities, not ", priorities.size());
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(priorities[i]) || priorities[i] < 0) {
      return InvalidArgument("priorities[", i, "] must be finite and not negative, not ",
                             priorities[i]);
    }
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::replay
