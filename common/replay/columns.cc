#include "common/replay/columns.h"

#include <algorithm>
#include <cstring>

#include "common/data/array_proto.h"

namespace dreamweir::replay {
namespace {

// On Atari frames, level 1 is about as fast as LZ4, and its output is a third smaller.
constexpr int kLevel = 1;
constexpr double kWorthwhileRatio = 0.9;
constexpr int kLongestPause = 32;

}  // namespace

absl::StatusOr<ArrayType> TypeOf(const v1::Column& column) {
  auto left = static_cast<int64_t>(column.data().size());
  if (column.parts().empty()) return dreamweir::TypeOf(column, left);
  int64_t decoded = 0;
  for (const v1::Part& part : column.parts()) {
    if (part.size() < 0 || part.size() > left) return InvalidArgument("its parts exceed its data");
    if (std::min(part.skip(), part.keep()) < 0 ||
        std::max(part.skip(), part.keep()) > kLargestFrame)
      return InvalidArgument("a part's skip and keep must be from 0 to ", kLargestFrame);
    left -= part.size();
    decoded += part.compressed() ? part.keep() : part.size();
  }
  if (left != 0) return InvalidArgument("its data exceed its parts");
  return dreamweir::TypeOf(column, decoded);
}

absl::StatusOr<ArrayType> TypeOf(const v1::Array& array) {
  return dreamweir::TypeOf(array, std::ssize(array.data()));
}

v1::Column PlainColumn(Array array) {
  v1::Column column;
  SetType(array.type(), column);
  column.set_data(absl::Cord(std::move(array).TakeBytes()));
  return column;
}

v1::Column Compressor::Compress(Array array) {
  const std::string_view content = array.bytes();
  if (std::ssize(content) > kLargestFrame || pause_-- > 0) return PlainColumn(std::move(array));
  frame_.resize(std::max(frame_.size(), ZSTD_compressBound(content.size())));
  const size_t size = ZSTD_compressCCtx(context_.get(), frame_.data(), frame_.size(),
                                        content.data(), content.size(), kLevel);
  // Zstandard reports an error as a huge size, so this covers errors too.
  if (static_cast<double>(size) > kWorthwhileRatio * static_cast<double>(content.size())) {
    pause_ = failures_in_a_row_;
    failures_in_a_row_ = std::min(failures_in_a_row_ + 1, kLongestPause);
    return PlainColumn(std::move(array));
  }
  pause_ = failures_in_a_row_ = 0;
  v1::Column column;
  SetType(array.type(), column);
  column.set_data(absl::Cord(frame_.substr(0, size)));
  v1::Part& part = *column.add_parts();
  part.set_size(static_cast<int64_t>(size));
  part.set_compressed(true);
  part.set_keep(std::ssize(content));
  return column;
}

absl::Status Decompressor::Decode(const v1::Column& column, std::span<char> bytes) {
  absl::Cord::CharIterator source = column.data().char_begin();
  char* target = bytes.data();
  if (column.parts().empty()) ReadCord(source, std::ssize(bytes), target);
  for (const v1::Part& part : column.parts()) {
    if (part.compressed()) {
      frame_.resize(part.size());
      ReadCord(source, part.size(), frame_.data());
      DW_RETURN_IF_ERROR(Inflate(part, frame_, target));
      target += part.keep();
    } else {
      ReadCord(source, part.size(), target);
      target += part.size();
    }
  }
  return absl::OkStatus();
}

absl::Status Decompressor::Inflate(const v1::Part& part, std::string_view frame, char* target) {
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kLargestFrame || std::cmp_greater(part.skip() + part.keep(), size)) {
    return InvalidArgument("it is no Zstandard frame that states a size of ",
                           part.skip() + part.keep(), " bytes");
  }
  if (context_ == nullptr) context_.reset(ZSTD_createDCtx());
  const bool whole = std::cmp_equal(part.keep(), size);
  if (!whole && content_.size() < size) content_.resize(size);
  const size_t written = ZSTD_decompressDCtx(context_.get(), whole ? target : content_.data(), size,
                                             frame.data(), frame.size());
  if (written != size)
    return InvalidArgument("its Zstandard frame is damaged: ", ZSTD_getErrorName(written));
  if (!whole) std::memcpy(target, content_.data() + part.skip(), part.keep());
  return absl::OkStatus();
}

void ReadCord(absl::Cord::CharIterator& source, int64_t size, char* target) {
  while (size > 0) {
    const std::string_view piece = absl::Cord::ChunkRemaining(source).substr(0, size);
    target = std::ranges::copy(piece, target).out;
    size -= std::ssize(piece);
    absl::Cord::Advance(&source, piece.size());
  }
}

}  // namespace dreamweir::replay
