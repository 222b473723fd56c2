#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/replay/selectors/selector.h"

namespace dreamweir::replay {

// Gathers sequences into one response.
class SampleBuilder {
 public:
  // `schema` must outlive it.
  SampleBuilder(const Schema& schema, const Window& window);

  // The sequence must be held. Its chunks may be evicted afterwards.
  void Add(Start start);

  int count() const { return response_.keys_size(); }
  // Of the columns and states so far, as they are stored or once they are decompressed.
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

// Leaves all columns plain.
absl::Status Decompress(v1::SampleResponse& response);

}  // namespace dreamweir::replay
