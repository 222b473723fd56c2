#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/seeds.h"
#include "common/data/array.h"
#include "common/replay/client/shards.h"
#include "common/replay/columns.h"

namespace dreamweir::replay {

// Sends the rows of a batch of environments to replay, with their images compressed. Each
// environment is a stream, numbered from `first_stream`, and streams go to the shards round-robin.
// Not thread-safe.
class ReplayWriter {
 public:
  // Only every `state_interval`-th row keeps its state, and can start a sequence. `incarnation`
  // identifies this writer: rows that two writers of the same incarnation both send are stored
  // once.
  ReplayWriter(Shards shards, std::string table, uint64_t first_stream, int64_t state_interval = 1,
               uint64_t incarnation = UniqueId())
      : shards_(std::move(shards)),
        table_(std::move(table)),
        first_stream_(first_stream),
        state_interval_(state_interval),
        incarnation_(incarnation),
        outboxes_(shards_.size()) {}

  // Buffers one row for each environment. The arrays are shaped [environments, ...], and must have
  // the same names and types in every call.
  void Add(const Arrays& columns, const Arrays& states);

  // Buffers a priority for each environment's sequence that starts at `row`. That row must have
  // been added.
  void Prioritize(int64_t row, std::span<const float> priorities);

  // Sends all buffered rows and priorities, and waits until the shards have them. It may be called
  // again after an error.
  absl::Status Flush(const std::stop_token& stop);

  uint64_t incarnation() const { return incarnation_; }

 private:
  // Buffers one array's rows for the chunks that are not yet sealed.
  struct Pending {
    void Add(const Array& rows, int64_t room);
    Array Take(int64_t env);

    ArrayType row;
    std::vector<std::string> bytes;  // There is one entry per environment.
    std::unique_ptr<Compressor> compressor;
  };

  // Moves the open chunks to the outboxes.
  void Seal();
  // Holds one request for each shard.
  using Priorities = std::vector<v1::UpdatePrioritiesRequest>;
  absl::Status Send(Priorities& priorities, const std::stop_token& stop) const;

  Shards shards_;
  std::string table_;
  uint64_t first_stream_;
  int64_t state_interval_;
  uint64_t incarnation_;
  int64_t sealed_rows_ = 0;
  int64_t open_rows_ = 0;
  int64_t longest_chunk_ = 1;
  bool has_images_ = false;
  std::map<std::string, Pending> columns_, states_;
  std::vector<std::deque<v1::AppendRequest>> outboxes_;  // There is one outbox per shard.
  int64_t sent_rows_ = 0;
  // These are the buffered priorities of start rows that have and have not been sent. Flush() sends
  // `of_sent_` first, ahead of the rows that complete those sequences and let them be sampled.
  Priorities of_sent_{shards_.size()}, of_unsent_{shards_.size()};
};

}  // namespace dreamweir::replay
