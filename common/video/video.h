#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/data/array.h"

namespace dreamweir::video {

// One file that is being written.
class VideoEncoder {
 public:
  static constexpr int kFramesPerSecond = 20;

  virtual ~VideoEncoder() = default;
  virtual absl::Status Add(const Array& frame) = 0;
  virtual absl::Status Finish() = 0;
};

// `frame` is the type of all frames.
absl::StatusOr<std::unique_ptr<VideoEncoder>> OpenGif(const Path& path, const ArrayType& frame);
absl::StatusOr<std::unique_ptr<VideoEncoder>> OpenMp4(const Path& path, const ArrayType& frame);

// Writes STEM.gif, STEM.mp4 or both, a frame at a time. It holds no frame.
class Video {
 public:
  // `format` is as evaluation.video_format. The files appear with the first frame.
  Video(Path stem, std::string format) : stem_(std::move(stem)), format_(std::move(format)) {}

  // Bytes, [height, width, 3].
  absl::Status Add(const Array& frame);
  absl::Status Finish();

 private:
  absl::Status Open();

  Path stem_;
  std::string format_;
  ArrayType type_;
  std::vector<std::unique_ptr<VideoEncoder>> encoders_;
};

}  // namespace dreamweir::video
