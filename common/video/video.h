#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/data/array.h"

namespace dreamweir::video {

// Encodes frames into one video file, which is complete after Finish().
class VideoEncoder {
 public:
  virtual ~VideoEncoder() = default;
  virtual absl::Status Add(const Array& frame) = 0;
  virtual absl::Status Finish() = 0;
};

// These open an encoder for frames of the type `frame`. OpenMp4() returns FailedPrecondition if
// ffmpeg is not on PATH.
absl::StatusOr<std::unique_ptr<VideoEncoder>> OpenGif(const Path& path, const ArrayType& frame,
                                                      double frames_per_second);
absl::StatusOr<std::unique_ptr<VideoEncoder>> OpenMp4(const Path& path, const ArrayType& frame,
                                                      double frames_per_second);

// Writes STEM.gif, STEM.mp4 or both, one frame at a time, without keeping frames in memory.
class Video {
 public:
  // `format` is a value of evaluation.video_format. The first Add() creates the files. With a
  // rate of 0, it plays 20 frames a second.
  Video(Path stem, std::string format, double frames_per_second);

  // Appends a uint8 frame, [height, width, 3]. Returns InvalidArgument if its type differs from the
  // first frame's.
  absl::Status Add(const Array& frame);
  absl::Status Finish();

 private:
  absl::Status Open();

  Path stem_;
  std::string format_;
  double frames_per_second_;
  ArrayType type_;
  std::vector<std::unique_ptr<VideoEncoder>> encoders_;
};

}  // namespace dreamweir::video
