#include <absl/container/flat_hash_map.h>
#include <fcntl.h>
#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "common/base/status.h"
#include "common/video/video.h"

namespace dreamweir::video {
namespace {

constexpr size_t kColours = 256;

using Colour = std::array<uint8_t, 3>;

struct Indexed {
  std::array<GifColorType, kColours> palette{};
  std::vector<GifPixelType> pixels;
};

// Halves the widest box of colours until the palette is full. A frame with few keeps them exactly.
Indexed Quantize(std::span<const Colour> frame) {
  absl::flat_hash_map<Colour, int64_t> counts;
  for (const Colour& colour : frame) ++counts[colour];
  std::vector<Colour> colours;
  colours.reserve(counts.size());
  for (const auto& [colour, count] : counts) colours.push_back(colour);
  std::ranges::sort(colours);

  struct Box {
    explicit Box(std::span<Colour> members) : members(members) {
      for (int i = 0; i < 3; ++i) {
        const auto [low, high] =
            std::ranges::minmax(members, {}, [&](const Colour& c) { return c[i]; });
        if (high[i] - low[i] <= extent) continue;
        extent = high[i] - low[i];
        axis = i;
        middle = (high[i] + low[i]) / 2;
      }
    }
    std::span<Colour> members;
    int extent = 0, axis = 0, middle = 0;
  };
  std::vector<Box> boxes = {Box(colours)};
  while (boxes.size() < std::min(kColours, colours.size())) {
    Box& widest = *std::ranges::max_element(boxes, {}, &Box::extent);
    const std::span<Colour> upper = std::ranges::partition(
        widest.members, [&](const Colour& colour) { return colour[widest.axis] <= widest.middle; });
    widest = Box(widest.members.first(widest.members.size() - upper.size()));
    boxes.emplace_back(upper);
  }

  Indexed indexed;
  for (int64_t index = 0; index < std::ssize(boxes); ++index) {
    std::array<int64_t, 4> sums{};
    for (const Colour& colour : boxes[index].members) {
      const int64_t count = std::exchange(counts[colour], index);
      for (int i = 0; i < 4; ++i) sums[i] += count * (i < 3 ? colour[i] : 1);
    }
    const auto mean = [&](int i) { return static_cast<GifByteType>(sums[i] / sums[3]); };
    indexed.palette[index] = {mean(0), mean(1), mean(2)};
  }
  indexed.pixels.reserve(frame.size());
  for (const Colour& colour : frame) indexed.pixels.push_back(counts[colour]);
  return indexed;
}

class Gif final : public VideoEncoder {
 public:
  Gif(Path path, GifFileType* file, double frames_per_second)
      : path_(std::move(path)), file_(file), frame_ticks_(100 / frames_per_second) {}
  Gif(const Gif&) = delete;
  ~Gif() override {
    if (file_ != nullptr) EGifCloseFile(file_, nullptr);
  }

  absl::Status Begin(int height, int width) {
    constexpr uint8_t kLoopForever[] = {1, 0, 0};
    EGifSetGifVersion(file_, true);
    return Check(EGifPutScreenDesc(file_, width, height, 8, 0, nullptr) == GIF_OK &&
                 EGifPutExtensionLeader(file_, APPLICATION_EXT_FUNC_CODE) == GIF_OK &&
                 EGifPutExtensionBlock(file_, 11, "NETSCAPE2.0") == GIF_OK &&
                 EGifPutExtensionBlock(file_, 3, kLoopForever) == GIF_OK &&
                 EGifPutExtensionTrailer(file_) == GIF_OK);
  }

  absl::Status Add(const Array& frame) override {
    // Browsers slow a frame down unless it lasts 2 ticks, so a faster video must drop some.
    due_ticks_ += frame_ticks_;
    if (due_ticks_ < 1.5 && has_frames_) return absl::OkStatus();
    has_frames_ = true;
    const int ticks = std::max(2, static_cast<int>(std::lround(due_ticks_)));
    due_ticks_ -= ticks;
    const uint8_t timing[] = {DISPOSE_DO_NOT << 2, static_cast<uint8_t>(ticks % 256),
                              static_cast<uint8_t>(ticks / 256), 0};
    Indexed indexed = Quantize(frame.values<Colour>());
    const ColorMapObject map{kColours, 8, false, indexed.palette.data()};
    return Check(
        EGifPutExtension(file_, GRAPHICS_EXT_FUNC_CODE, 4, timing) == GIF_OK &&
        EGifPutImageDesc(file_, 0, 0, file_->SWidth, file_->SHeight, false, &map) == GIF_OK &&
        EGifPutLine(file_, indexed.pixels.data(), static_cast<int>(indexed.pixels.size())) ==
            GIF_OK);
  }

  absl::Status Finish() override {
    return Check(EGifCloseFile(std::exchange(file_, nullptr), nullptr) == GIF_OK);
  }

 private:
  absl::Status Check(bool written) const {
    return written ? absl::OkStatus() : LastError("write", path_);
  }

  Path path_;
  GifFileType* file_;
  const double frame_ticks_;  // A GIF counts time in hundredths of a second.
  double due_ticks_ = 0;
  bool has_frames_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<VideoEncoder>> OpenGif(const Path& path, const ArrayType& frame,
                                                      double frames_per_second) {
  if (std::max(frame.shape[0], frame.shape[1]) > 65535)
    return InvalidArgument("a GIF cannot hold frames of ", frame.ToString());
  // giflib would make a file that only its owner can read.
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  GifFileType* file = descriptor < 0 ? nullptr : EGifOpenFileHandle(descriptor, nullptr);
  if (file == nullptr) return LastError("create", path);
  auto gif = std::make_unique<Gif>(path, file, frames_per_second);
  DW_RETURN_IF_ERROR(
      gif->Begin(static_cast<int>(frame.shape[0]), static_cast<int>(frame.shape[1])));
  return gif;
}

}  // namespace dreamweir::video
