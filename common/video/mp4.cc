#include <absl/strings/ascii.h>
#include <sys/socket.h>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/video/video.h"

namespace dreamweir::video {
namespace {

constexpr absl::Duration kPatience = absl::Minutes(1);

class Mp4 final : public VideoEncoder {
 public:
  explicit Mp4(Path path) : path_(std::move(path)) {}

  absl::Status Start(const Path& program, const ArrayType& frame, double frames_per_second) {
    DW_ASSIGN_OR_RETURN(auto ends, MakeSocketPair());
    input_ = std::move(ends.first);
    const timeval timeout = absl::ToTimeval(kPatience);
    setsockopt(input_.number(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    DW_ASSIGN_OR_RETURN(const Descriptor log, OpenForAppending(scratch_ / "log"));
    // Players want this pixel format, which wants even sides.
    DW_ASSIGN_OR_RETURN(ffmpeg_,
                        ChildProcess::Start({program,
                                             "-loglevel",
                                             "error",
                                             "-y",
                                             "-f",
                                             "rawvideo",
                                             "-pixel_format",
                                             "rgb24",
                                             "-video_size",
                                             absl::StrCat(frame.shape[1], "x", frame.shape[0]),
                                             "-framerate",
                                             absl::StrCat(frames_per_second),
                                             "-i",
                                             "-",
                                             "-vf",
                                             "pad=ceil(iw/2)*2:ceil(ih/2)*2",
                                             "-pix_fmt",
                                             "yuv420p",
                                             "-threads",
                                             "1",
                                             absolute(path_)},
                                            log, ends.second));
    return absl::OkStatus();
  }

  absl::Status Add(const Array& frame) override {
    for (std::string_view left = frame.bytes(); !left.empty();) {
      const ssize_t sent = send(input_.number(), left.data(), left.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) return Failure();
      left.remove_prefix(std::max<ssize_t>(sent, 0));
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    input_ = Descriptor();
    const auto& ending = ffmpeg_.value().Await(kPatience);
    return ending && ending->code == 0 ? absl::OkStatus() : Failure();
  }

 private:
  absl::Status Failure() {
    const auto& ending = ffmpeg_.value().Await(absl::Seconds(1));
    return absl::InternalError(absl::StrCat(
        "cannot write ", path_.string(), ": ffmpeg ", ending ? ending->description : "hangs", ": ",
        absl::StripAsciiWhitespace(ReadFile(scratch_ / "log", 0, 2000).value_or(""))));
  }

  Path path_;
  TemporaryDirectory scratch_;
  Descriptor input_;
  std::optional<ChildProcess> ffmpeg_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<VideoEncoder>> OpenMp4(const Path& path, const ArrayType& frame,
                                                      double frames_per_second) {
  const std::optional<Path> program = FindProgram("ffmpeg");
  if (!program)
    return absl::FailedPreconditionError("an MP4 needs ffmpeg on PATH; install it, or choose gif");
  auto mp4 = std::make_unique<Mp4>(path);
  DW_RETURN_IF_ERROR(mp4->Start(*program, frame, frames_per_second));
  return mp4;
}

}  // namespace dreamweir::video
