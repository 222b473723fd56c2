#include "common/replay/table/chunk.h"

#include "common/base/memory.h"

namespace dreamweir::replay {
namespace {

// This covers a chunk's allocation headers, its Run, its entry in the ring's index and its sum-tree
// leaves.
constexpr int64_t kIndexBytes = 448;
// Below this, sharing costs more than copying.
constexpr int64_t kSmallestShared = 2048;

}  // namespace

Chunk::Chunk(const v1::Chunk& message, const Schema& schema)
    : schema_(&schema),
      begin_(message.first().row()),
      end_(begin_ + RowsOf(message)),
      bytes_(BytesFor(message)) {
  size_t size = 0;
  for (const auto& [name, column] : message.columns()) size += column.data().size();
  // A copy: the message's bytes lie in gRPC's read buffers, and would keep those alive.
  auto body = std::make_unique_for_overwrite<char[]>(size);
  char* target = body.get();
  extents_.reserve(schema.columns.size());
  for (const auto& [name, type] : schema.columns) {
    const v1::Column& column = message.columns().at(name);
    extents_.push_back({static_cast<uint32_t>(column.data().size()),
                        !column.parts().empty() && column.parts(0).compressed()});
    for (const std::string_view piece : column.data().Chunks())
      target = CopyPastCache(piece, target);
  }
  const std::string_view view(body.get(), size);
  body_ = absl::MakeCordFromExternal(view, [owner = std::move(body)] {});

  states_.reserve(starts() * BytesOf(schema.states));
  for (int64_t slot = 0; slot < starts(); ++slot) {
    for (const auto& [name, type] : schema.states)
      states_.append(message.states().at(name).data(), slot * type.bytes(), type.bytes());
  }
}

int64_t Chunk::BytesFor(const v1::Chunk& message) {
  const int64_t starts = 1 + (RowsOf(message) - 1) / std::max<int64_t>(1, message.state_interval());
  size_t bytes = sizeof(Chunk) + kIndexBytes + starts * sizeof(double);
  for (const auto& [name, column] : message.columns())
    bytes += column.data().size() + sizeof(Extent);
  for (const auto& [name, state] : message.states()) bytes += state.data().size();
  return static_cast<int64_t>(bytes);
}

void Chunk::AddRows(int64_t from, int64_t to, std::span<GrowingColumn> columns) const {
  const std::string_view body = body_.TryFlat().value_or("");
  int64_t offset = 0;
  for (size_t index = 0; const auto& [name, type] : schema_->columns) {
    const auto [stored, compressed] = extents_[index];
    auto& [data, parts] = columns[index++];
    const int64_t skip = (from - begin_) * type.bytes();
    const int64_t keep = (to - from) * type.bytes();
    const int64_t first = compressed ? offset : offset + skip;
    const int64_t size = compressed ? stored : keep;
    offset += stored;

    // Plain bytes need a part only beside a frame.
    if (compressed) {
      if (parts.empty() && !data.empty()) parts.Add()->set_size(static_cast<int64_t>(data.size()));
      v1::Part& part = *parts.Add();
      part.set_size(size);
      part.set_compressed(true);
      part.set_skip(skip);
      part.set_keep(keep);
    } else if (!parts.empty()) {
      parts.Add()->set_size(size);
    }
    // A stalled reader keeps a whole shared chunk alive, so only a part that is at least half of
    // the chunk is shared.
    if (size >= kSmallestShared && 2 * size >= std::ssize(body)) {
      data.Append(body_.Subcord(first, size));
    } else {
      data.Append(body.substr(first, size));
    }
  }
}

std::span<char> Chunk::StatesOf(int64_t start) {
  const size_t size = states_.size() / starts();
  return std::span(states_).subspan(SlotOf(start) * size, size);
}

v1::RowKey Start::key() const {
  v1::RowKey key;
  key.set_stream(chunk->run->stream);
  key.set_incarnation(chunk->run->incarnation);
  key.set_row(row);
  return key;
}

}  // namespace dreamweir::replay
