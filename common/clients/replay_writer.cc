#include "common/clients/replay_writer.h"

#include "common/data/array_proto.h"

namespace dreamweir::clients {

void ReplayWriter::Add(Arrays columns, Arrays states) {
  columns_.push_back(std::move(columns));
  states_.push_back(std::move(states));
}

absl::Status ReplayWriter::Flush(const std::stop_token& stop) {
  if (columns_.empty()) return absl::OkStatus();
  std::vector<v1::AppendRequest> requests(shards_.size());
  for (int64_t env = 0; env < columns_.front().begin()->second.rows(); ++env) {
    const uint64_t stream = first_stream_ + env;
    v1::Chunk& chunk = *requests[stream % shards_.size()].add_chunks();
    chunk.set_stream(stream);
    chunk.set_incarnation(incarnation_);
    chunk.set_sequence(sequence_);
    MoveToProto(StackRow(columns_, env), *chunk.mutable_columns());
    MoveToProto(StackRow(states_, env), *chunk.mutable_states());
  }
  for (size_t shard = 0; shard < shards_.size(); ++shard) {
    if (requests[shard].chunks().empty()) continue;
    requests[shard].set_table(table_);
    DW_RETURN_IF_ERROR(
        shards_[shard].Call(&v1::ReplayService::Stub::Append, requests[shard], stop).status());
  }
  ++sequence_;
  columns_.clear();
  states_.clear();
  return absl::OkStatus();
}

}  // namespace dreamweir::clients
