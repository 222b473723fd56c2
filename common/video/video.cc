#include "common/video/video.h"

#include <algorithm>

#include "common/base/process.h"
#include "common/base/status.h"

namespace dreamweir::video {

Video::Video(Path stem, std::string format, double frames_per_second)
    : stem_(std::move(stem)),
      format_(std::move(format)),
      frames_per_second_(frames_per_second > 0 ? std::clamp(frames_per_second, 0.1, 1000.0) : 20) {}

absl::Status Video::Open() {
  DW_RETURN_IF_ERROR(MakeDirectories(absolute(stem_).parent_path()));
  if (format_ != "mp4") {
    DW_ASSIGN_OR_RETURN(encoders_.emplace_back(),
                        OpenGif(stem_.string() + ".gif", type_, frames_per_second_));
  }
  if (format_ == "mp4" || (format_ == "auto" && FindProgram("ffmpeg"))) {
    DW_ASSIGN_OR_RETURN(encoders_.emplace_back(),
                        OpenMp4(stem_.string() + ".mp4", type_, frames_per_second_));
  }
  return absl::OkStatus();
}

absl::Status Video::Add(const Array& frame) {
  if (encoders_.empty()) {
    type_ = frame.type();
    DW_RETURN_IF_ERROR(Open());
  }
  if (frame.type() != type_) {
    return InvalidArgument("a frame of ", stem_.string(), " is ", frame.type().ToString(),
                           ", but the first was ", type_.ToString());
  }
  for (const auto& encoder : encoders_) DW_RETURN_IF_ERROR(encoder->Add(frame));
  return absl::OkStatus();
}

absl::Status Video::Finish() {
  absl::Status status;
  for (const auto& encoder : std::exchange(encoders_, {})) status.Update(encoder->Finish());
  return status;
}

}  // namespace dreamweir::video
