#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <stop_token>
#include <string>
#include <vector>

#include "common/clients/shards.h"
#include "common/data/array.h"

namespace dreamweir::clients {

// Draws sequences uniformly from all shards of a table: each shard in proportion to the mass that
// it gave with its last answer.
class ReplaySampler {
 public:
  // For each shard, the first rows of its sequences. The sequences lie in this order.
  using Keys = std::vector<google::protobuf::RepeatedPtrField<v1::RowKey>>;

  struct Sequences {
    Keys keys;
    Arrays columns;  // [count, length, ...]
    Arrays states;   // Of the first rows, [count, ...].
  };

  ReplaySampler(Shards shards, std::string table, uint64_t seed)
      : shards_(std::move(shards)),
        table_(std::move(table)),
        masses_(shards_.size()),
        random_(seed) {}

  // Nothing if the shards hold no sequence of that length yet.
  absl::StatusOr<std::optional<Sequences>> Draw(int count, int length, const std::stop_token& stop);

  // `states` are [count, rows, ...], for the rows from `offset` on in each sequence.
  absl::Status UpdateStates(const Keys& keys, int64_t offset, const Arrays& states,
                            const std::stop_token& stop) const;

 private:
  // Asks each shard for its share, and notes its mass.
  absl::StatusOr<std::vector<v1::SampleResponse>> Ask(const std::vector<int>& shares, int length,
                                                      const std::stop_token& stop);
  bool HasMass() const;

  Shards shards_;
  std::string table_;
  std::vector<double> masses_;
  std::mt19937_64 random_;
};

}  // namespace dreamweir::clients
