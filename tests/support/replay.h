// Builds replay chunks whose every value identifies its row, and the requests that go with them.
#pragma once

#include <cmath>
#include <compare>
#include <map>

#include "common/replay/client/shards.h"
#include "common/replay/table/table.h"
#include "tests/support/basics.h"

namespace dreamweir::test {

using Kind = replay::Selector::Kind;
using replay::MakeWindow;

struct Key {
  static Key Of(const v1::RowKey& key) { return {key.stream(), key.incarnation(), key.row()}; }
  v1::RowKey message() const;
  // Returns a number that is unique to this row within a test.
  int64_t code() const {
    return static_cast<int64_t>(stream * 1000 + incarnation) * 1'000'000'000 + row;
  }
  Key operator+(int64_t rows) const { return {stream, incarnation, row + rows}; }
  auto operator<=>(const Key&) const = default;

  uint64_t stream = 0;
  uint64_t incarnation = 0;
  int64_t row = 0;
};

inline void PrintTo(const Key& key, std::ostream* out) { *out << key.code(); }

struct ChunkStyle {
  int64_t state_interval = 1;
  int64_t image_bytes = 64;
  bool compressed = false;
  std::vector<float> priorities;
};

// Returns a chunk in which each row's column "code" is its Key::code(), its column "image" is
// filled with the code's lowest byte, and its state "state" is minus the code.
v1::Chunk MakeChunk(Key first, int64_t rows, const ChunkStyle& style = {});

v1::AppendRequest AppendOf(std::vector<v1::Chunk> chunks);
v1::SampleRequest SampleOf(int count, int length, int lead = 0);
v1::UpdatePrioritiesRequest PrioritiesOf(const std::map<Key, float>& priorities);
// Returns a request that sets the states of consecutive start rows, beginning at `first`.
v1::UpdateStatesRequest StatesOf(Key first, const std::vector<int64_t>& states);

struct SampledSequence {
  Key key;
  double probability;
  int64_t state;
};

// Appends the sequences of `response` to `drawn`. Throws unless each has exactly the rows that its
// key and `window` name.
void Unpack(const v1::SampleResponse& response, const v1::Window& window,
            std::vector<SampledSequence>& drawn);

struct Samples {
  std::vector<Key> keys() const;
  std::map<Key, int64_t> counts() const;

  double mass = 0;
  std::vector<SampledSequence> sequences;
};
absl::StatusOr<Samples> SampleFrom(replay::Table& table, const v1::SampleRequest& request);

// Checks with Pearson's chi-square test that `counts` are proportional to `weights`. A correct
// sampler fails about once in a million times.
::testing::AssertionResult FollowsWeights(const std::map<Key, int64_t>& counts,
                                          const std::map<Key, double>& weights);

}  // namespace dreamweir::test
