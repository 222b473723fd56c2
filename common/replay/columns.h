// Arrays as Column messages. Writers compress, readers decompress, and shards keep what they get.
#pragma once

#include <absl/status/statusor.h>
#include <zstd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "common/data/array.h"
#include "dreamweir/v1/replay.pb.h"

namespace dreamweir::replay {

// The most that one compressed part may hold, which bounds what a small message can make us
// allocate.
inline constexpr int64_t kLargestFrame = int64_t{256} << 20;

// InvalidArgument if the shape and the parts do not fit the data.
absl::StatusOr<ArrayType> TypeOf(const v1::Column& column);
absl::StatusOr<ArrayType> TypeOf(const v1::Array& array);

v1::Column PlainColumn(Array array);

class Compressor {
 public:
  // Leaves an array plain that would barely shrink, and then does not try the next few.
  v1::Column Compress(Array array);

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string frame_;
  int failures_in_a_row_ = 0;
  int pause_ = 0;
};

class Decompressor {
 public:
  // `column` has passed TypeOf, and `bytes` are as many as that type takes. InvalidArgument if a
  // frame is damaged.
  absl::Status Decode(const v1::Column& column, std::span<char> bytes);

 private:
  absl::Status Inflate(const v1::Part& part, std::string_view frame, char* target);

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{nullptr, ZSTD_freeDCtx};
  std::string frame_, content_;
};

// Copies the next `size` bytes of a cord.
void ReadCord(absl::Cord::CharIterator& source, int64_t size, char* target);

}  // namespace dreamweir::replay
