#include "common/replay/storage/stored_episodes.h"

#include "common/replay/storage/chunk_index.h"
#include "common/replay/table/schema.h"

namespace dreamweir::replay {

absl::StatusOr<int64_t> ReadStoredEpisodes(const std::vector<Path>& directories, bool keep_parts,
                                           const EpisodeSplitter::Sink& sink) {
  struct Stream {
    EpisodeSplitter splitter;
    int64_t next_row = 0;
  };
  std::map<ChunkIndex::Writer, Stream> streams;
  Decompressor decompressor;
  const auto visit = [&](std::string_view record) -> absl::Status {
    v1::Chunk chunk;
    if (!chunk.ParseFromString(record)) return absl::DataLossError("a record is malformed");
    Arrays rows;
    for (const auto& [name, column] : chunk.columns()) {
      DW_ASSIGN_OR_RETURN(const ArrayType type, TypeOf(column));
      DW_RETURN_IF_ERROR(decompressor.Decode(column, (rows[name] = Array(type)).values<char>()));
    }
    DW_RETURN_IF_ERROR(CheckColumns(rows));
    const v1::RowKey& first = chunk.first();
    Stream& stream =
        streams.try_emplace({first.stream(), first.incarnation()}, Stream{{sink, keep_parts}})
            .first->second;
    if (first.row() < stream.next_row) return absl::OkStatus();  // A resend.
    if (std::exchange(stream.next_row, first.row() + RowsOf(chunk)) != first.row())
      DW_RETURN_IF_ERROR(stream.splitter.Break());
    return stream.splitter.Add(rows);
  };
  DW_ASSIGN_OR_RETURN(const ChunkIndex index, ChunkIndex::Build(directories));
  if (!index.damage().corrupt_file.empty() && !keep_parts) {
    return InvalidArgument(index.damage().corrupt_file.string(),
                           " is damaged; --partial keeps the rows that are sound");
  }
  for (const ChunkIndex::Entry& entry : index.entries()) {
    const absl::StatusOr<std::string> record = index.Read(entry);
    if (absl::IsNotFound(record.status())) continue;
    DW_RETURN_IF_ERROR(record.ok() ? visit(*record) : record.status());
  }
  int64_t left_out = 0;
  for (auto& [key, stream] : streams) {
    DW_RETURN_IF_ERROR(stream.splitter.Break());
    left_out += stream.splitter.rows_left_out();
  }
  return left_out;
}

}  // namespace dreamweir::replay
