// Converts arrays to and from Column messages. Writers compress, readers decompress, and shards
// store the bytes as they arrive.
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

// A compressed part may expand to at most this many bytes, which bounds the memory that a small
// message can make its receiver allocate.
inline constexpr int64_t kLargestFrame = int64_t{256} << 20;

// These return the type of the decoded array, or InvalidArgument if the shape or the parts do not
// match the data.
absl::StatusOr<ArrayType> TypeOf(const v1::Column& column);
absl::StatusOr<ArrayType> TypeOf(const v1::Array& array);

v1::Column PlainColumn(Array array);

class Compressor {
 public:
  // Returns `array` as a column with one Zstandard frame. An array that would barely shrink stays
  // uncompressed, and after repeated such arrays the next few are not tried.
  v1::Column Compress(Array array);

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string frame_;
  int failures_in_a_row_ = 0;
  int pause_ = 0;
};

class Decompressor {
 public:
  // Decodes `column` into `bytes`. The column must have passed TypeOf(), and `bytes` must have that
  // type's size. Returns InvalidArgument if a Zstandard frame is damaged.
  absl::Status Decode(const v1::Column& column, std::span<char> bytes);

 private:
  absl::Status Inflate(const v1::Part& part, std::string_view frame, char* target);

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{nullptr, ZSTD_freeDCtx};
  std::string frame_, content_;
};

// Copies the next `size` bytes of a cord to `target`, and advances `source` past them.
void ReadCord(absl::Cord::CharIterator& source, int64_t size, char* target);

}  // namespace dreamweir::replay
