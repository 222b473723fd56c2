#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/data/array.h"
#include "common/replay/client/shards.h"

namespace dreamweir::replay {

// Reads the sequences of one window from all shards of a table, and writes back to them. While a
// supervised shard is away, it counts as empty, and what is written back to it is dropped.
class ReplaySampler {
 public:
  // For each shard, the starts of its sequences. The sequences lie in this order.
  using Keys = std::vector<google::protobuf::RepeatedPtrField<v1::RowKey>>;

  struct Sequences {
    // The columns of one of them, [lead + length, ...].
    Arrays Stream(int64_t index) const;

    Keys keys;
    std::vector<double>
        probabilities;  // Of one draw from all shards giving each. Only from Sample.
    Arrays columns;     // [count, lead + length, ...]
    Arrays states;      // Of the starts, [count, ...].
  };

  ReplaySampler(Shards shards, std::string table, const v1::Window& window, uint64_t seed);

  const v1::Window& window() const { return request_.window(); }
  // Has Sample take the sequences that arrive from now on once each, before it draws others.
  void TakeNewOnesFirst() { request_.set_online(true); }

  // Takes each shard in proportion to the mass that it gave with its last answer. Decodes into the
  // memory that `sequences` has. False if the shards hold no sequence yet.
  absl::StatusOr<bool> Sample(int count, Sequences& sequences, const std::stop_token& stop);

  // The same for given sequences. False if one is gone.
  absl::StatusOr<bool> Read(const Keys& keys, Sequences& sequences, const std::stop_token& stop);

  // For a window of one row: `count` observations with the actions taken at them, [count, ...].
  // Episodes' last rows, which have no action, are left out. Nothing if there is no other row yet.
  absl::StatusOr<std::optional<Arrays>> SamplePairs(int count, const std::stop_token& stop);

  absl::Status UpdatePriorities(const Keys& keys, std::span<const float> priorities,
                                const std::stop_token& stop) const;
  // `states` are [count, starts, ...], from `offset` rows after each sequence's start on.
  absl::Status UpdateStates(const Keys& keys, int64_t offset, const Arrays& states,
                            const std::stop_token& stop) const;

 private:
  absl::StatusOr<bool> SampleOnce(int count, Sequences& sequences, const std::stop_token& stop);

  // Sends each shard its request, all at once, and notes their masses.
  absl::StatusOr<bool> Ask(std::vector<v1::SampleRequest> requests, Sequences& sequences,
                           const std::stop_token& stop);

  Shards shards_;
  v1::SampleRequest request_;
  std::vector<double> masses_;
  std::vector<absl::Time> failing_since_;
  std::mt19937_64 random_;
};

}  // namespace dreamweir::replay
