#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/replay/selectors/selector.h"

namespace dreamweir::replay {

// Gathers sequences into one response.
class SampleBuilder {
 public:
  // `schema` must outlive the builder.
  SampleBuilder(const Schema& schema, const Window& window);

  // Adds the sequence at `start`, all of whose rows must be in the ring. Its chunks may be evicted
  // afterwards.
  void Add(Start start);

  int count() const { return response_.keys_size(); }
  // Returns the size of the columns and states so far: as stored if `stored`, and otherwise after
  // decompression.
  int64_t bytes(bool stored) const;

  v1::SampleResponse Finish() &&;

 private:
  const Schema& schema_;
  const Window window_;
  const int64_t state_bytes_ = BytesOf(schema_.states);
  const int64_t row_bytes_ = BytesOf(schema_.columns);
  v1::SampleResponse response_;
  std::vector<GrowingColumn> columns_;
  std::vector<std::string> states_;
};

// Decompresses every column of `response` in place.
absl::Status Decompress(v1::SampleResponse& response);

}  // namespace dreamweir::replay
