// Chunks whose every value says which row it belongs to, and the requests that go with them.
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
  // Differs for all rows in a test.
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

// With the columns "code" and "image", whose bytes are the code's lowest, and the state "state",
// which is minus the code.
v1::Chunk MakeChunk(Key first, int64_t rows, const ChunkStyle& style = {});

v1::AppendRequest AppendOf(std::vector<v1::Chunk> chunks);
v1::SampleRequest SampleOf(int count, int length, int lead = 0);
v1::UpdatePrioritiesRequest PrioritiesOf(const std::map<Key, float>& priorities);
// For consecutive starts from `first` on.
v1::UpdateStatesRequest StatesOf(Key first, const std::vector<int64_t>& states);

struct SampledSequence {
  Key key;
  double probability;
  int64_t state;
};

// Ends the test unless each sequence is exactly the rows that its key and the window name.
void Unpack(const v1::SampleResponse& response, const v1::Window& window,
            std::vector<SampledSequence>& drawn);

struct Samples {
  std::vector<Key> keys() const;
  std::map<Key, int64_t> counts() const;

  double mass = 0;
  std::vector<SampledSequence> sequences;
};
absl::StatusOr<Samples> SampleFrom(replay::Table& table, const v1::SampleRequest& request);

// Pearson's test, which a true distribution fails about once in a million times.
::testing::AssertionResult FollowsWeights(const std::map<Key, int64_t>& counts,
                                          const std::map<Key, double>& weights);

}  // namespace dreamweir::test
