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

// Samples sequences of one window from all shards of a table, and writes priorities and recurrent
// states back. While a supervised shard is unreachable, it counts as empty, and updates for it are
// dropped. Not thread-safe.
class ReplaySampler {
 public:
  // Lists, for each shard, the start rows of its sequences. A batch holds them in this order.
  using Keys = std::vector<google::protobuf::RepeatedPtrField<v1::RowKey>>;

  struct Sequences {
    // Returns a copy of the columns of sequence `index`, shaped [lead + length, ...].
    Arrays Stream(int64_t index) const;

    Keys keys;
    // Sample() sets each sequence's probability of being chosen by one draw over all shards.
    std::vector<double> probabilities;
    Arrays columns;  // Each is shaped [count, lead + length, ...].
    Arrays states;   // These are the states at the start rows, each shaped [count, ...].
  };

  ReplaySampler(Shards shards, std::string table, const v1::Window& window, uint64_t seed);

  const v1::Window& window() const { return request_.window(); }
  // Makes Sample() return each sequence that arrives from now on once, before it draws at random.
  // Prioritized tables and queues ignore this.
  void TakeNewOnesFirst() { request_.set_online(true); }

  // Samples `count` sequences into `sequences`, reusing its memory. Each shard is chosen in
  // proportion to the mass (total sampling weight) in its last response. Returns false if the
  // shards cannot fill the batch, as when they hold no sequence yet.
  absl::StatusOr<bool> Sample(int count, Sequences& sequences, const std::stop_token& stop);

  // Reads the sequences at `keys` into `sequences`. Returns false if one is no longer stored.
  absl::StatusOr<bool> Read(const Keys& keys, Sequences& sequences, const std::stop_token& stop);

  // Takes `count` sequences from a queue on one shard, which has no other reader. Returns how many
  // are left there, or nullopt if there were too few, and then takes none.
  absl::StatusOr<std::optional<int64_t>> Dequeue(int count, Sequences& sequences,
                                                 const std::stop_token& stop);

  // Samples `count` observations with the actions taken at them, shaped [count, ...]. The window
  // must be one row. Episodes' last rows, which have no action, are skipped. Returns nullopt if no
  // other row is found.
  absl::StatusOr<std::optional<Arrays>> SamplePairs(int count, const std::stop_token& stop);

  absl::Status UpdatePriorities(const Keys& keys, std::span<const float> priorities,
                                const std::stop_token& stop) const;
  // Overwrites stored states. `states` are shaped [count, starts, ...], and cover consecutive start
  // rows, beginning `offset` rows after each sequence's start.
  absl::Status UpdateStates(const Keys& keys, int64_t offset, const Arrays& states,
                            const std::stop_token& stop) const;

 private:
  absl::StatusOr<bool> SampleOnce(int count, Sequences& sequences, const std::stop_token& stop);

  // Sends each shard its request concurrently, and records their masses. Returns whether all the
  // requested sequences arrived.
  absl::StatusOr<bool> Ask(std::vector<v1::SampleRequest> requests, Sequences& sequences,
                           const std::stop_token& stop);

  Shards shards_;
  v1::SampleRequest request_;
  std::vector<double> masses_;
  std::vector<absl::Time> failing_since_;
  std::mt19937_64 random_;
};

}  // namespace dreamweir::replay
