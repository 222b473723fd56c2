#include "common/replay/client/replay_writer.h"

#include <algorithm>

#include "common/data/array_proto.h"
#include "common/data/space.h"

namespace dreamweir::replay {
namespace {

// A reader decompresses whole chunks, so longer ones would waste its time for little more gain.
constexpr int64_t kMostRowsWithImages = 16;
// A request is closed once it has this much. Smaller ones are slower, and larger ones take more of
// a shard's memory when many writers send at once.
constexpr size_t kRequestBytes = 2 << 20;

}  // namespace

void ReplayWriter::Pending::Add(const Array& rows, int64_t room) {
  bytes.resize(rows.rows());
  for (int64_t env = 0; env < rows.rows(); ++env) {
    const std::span<const char> entry = rows.row<char>(env);
    if (bytes[env].empty()) bytes[env].reserve(room * entry.size());
    bytes[env].append(entry.data(), entry.size());
  }
}

Array ReplayWriter::Pending::Take(int64_t env) {
  const ArrayType type = row.Times(std::ssize(bytes[env]) / std::max<int64_t>(1, row.bytes()));
  return Array::FromBytes(type, std::exchange(bytes[env], {})).value();
}

void ReplayWriter::Add(const Arrays& columns, const Arrays& states) {
  if (columns_.empty()) {
    for (const auto& [name, state] : states) states_[name].row = state.type().Row();
    for (const auto& [name, column] : columns) {
      columns_[name].row = column.type().Row();
      if (column.type().Row().shape.size() != 3) continue;
      columns_[name].compressor = std::make_unique<Compressor>();
      has_images_ = true;
    }
  }
  for (const auto& [name, column] : columns) columns_.at(name).Add(column, longest_chunk_);
  if ((sealed_rows_ + open_rows_) % state_interval_ == 0) {
    for (const auto& [name, state] : states)
      states_.at(name).Add(state, longest_chunk_ / state_interval_);
  }
  if (++open_rows_ == kMostRowsWithImages && has_images_) Seal();
}

void ReplayWriter::Seal() {
  if (open_rows_ == 0) return;
  std::vector<size_t> open_bytes(shards_.size(), kRequestBytes);
  for (int64_t env = 0; env < std::ssize(columns_.begin()->second.bytes); ++env) {
    const size_t shard = (first_stream_ + env) % shards_.size();
    if (open_bytes[shard] >= kRequestBytes) {
      outboxes_[shard].emplace_back().set_table(table_);
      open_bytes[shard] = 0;
    }
    v1::Chunk& chunk = *outboxes_[shard].back().add_chunks();
    chunk.mutable_first()->set_stream(first_stream_ + env);
    chunk.mutable_first()->set_incarnation(incarnation_);
    chunk.mutable_first()->set_row(sealed_rows_);
    chunk.set_state_interval(state_interval_);
    for (auto& [name, column] : columns_) {
      (*chunk.mutable_columns())[name] = column.compressor == nullptr
                                             ? PlainColumn(column.Take(env))
                                             : column.compressor->Compress(column.Take(env));
    }
    Arrays states;
    for (auto& [name, state] : states_) states.emplace(name, state.Take(env));
    MoveToProto(std::move(states), *chunk.mutable_states());
    open_bytes[shard] += chunk.ByteSizeLong();
  }
  longest_chunk_ = std::max(longest_chunk_, open_rows_);
  sealed_rows_ += std::exchange(open_rows_, 0);
}

void ReplayWriter::Prioritize(int64_t row, std::span<const float> priorities) {
  for (uint64_t stream = first_stream_; const float priority : priorities) {
    auto& request = (row < sent_rows_ ? of_sent_ : of_unsent_)[stream % shards_.size()];
    request.set_table(table_);
    v1::RowKey& key = *request.add_keys();
    key.set_stream(stream++);
    key.set_incarnation(incarnation_);
    key.set_row(row);
    request.add_priorities(priority);
  }
}

absl::Status ReplayWriter::Send(Priorities& priorities, const std::stop_token& stop) const {
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    if (priorities[shard].keys().empty()) continue;
    DW_RETURN_IF_ERROR(
        shards_[shard]
            .Call(&v1::ReplayService::Stub::UpdatePriorities, priorities[shard], stop)
            .status());
    priorities[shard].Clear();
  }
  return absl::OkStatus();
}

absl::Status ReplayWriter::Flush(const std::stop_token& stop) {
  Seal();
  DW_RETURN_IF_ERROR(Send(of_sent_, stop));
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    for (auto& outbox = outboxes_[shard]; !outbox.empty(); outbox.pop_front()) {
      DW_RETURN_IF_ERROR(
          shards_[shard].Call(&v1::ReplayService::Stub::Append, outbox.front(), stop).status());
    }
  }
  sent_rows_ = sealed_rows_;
  return Send(of_unsent_, stop);
}

}  // namespace dreamweir::replay
