#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/seeds.h"
#include "common/clients/shards.h"
#include "common/data/array.h"

namespace dreamweir::clients {

// Sends the rows of a batch of environments to replay. Each environment is a stream, numbered from
// `first_stream`, and streams take the shards in turn.
class ReplayWriter {
 public:
  ReplayWriter(Shards shards, std::string table, uint64_t first_stream)
      : shards_(std::move(shards)), table_(std::move(table)), first_stream_(first_stream) {}

  // One row of each environment, [environments, ...].
  void Add(Arrays columns, Arrays states);

  // Sends what was added, and waits until the shards have it.
  absl::Status Flush(const std::stop_token& stop);

  uint64_t incarnation() const { return incarnation_; }

 private:
  Shards shards_;
  std::string table_;
  uint64_t first_stream_;
  uint64_t incarnation_ = UniqueId();
  int64_t sequence_ = 0;
  std::vector<Arrays> columns_, states_;
};

}  // namespace dreamweir::clients
