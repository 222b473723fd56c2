#include "common/dreams/rollout.h"

#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/video/picture.h"

namespace dreamweir::dreams {
namespace {

constexpr int64_t kLeastHeight = 128;

Array PictureOf(const Tensor& frames) {
  return video::Enlarge(video::ToRgb(nn::ToArrays({{"", frames[0]}}).at("")), kLeastHeight);
}

}  // namespace

absl::StatusOr<double> FilmRollout(WorldModel& model, const Spaces& spaces, const Arrays& stream,
                                   uint64_t seed, video::Video& video,
                                   const std::stop_token& stop) {
  const c10::InferenceMode inference;
  const std::string image = column::Observation(spaces.observations.begin()->first);
  const auto row = [&](int64_t t) {
    return nn::ToTensors(SliceRows(stream, t, 1), model.device());
  };
  const auto is_first = stream.at(column::kIsFirst).values<uint8_t>();
  Tensors state;
  double error = 0;
  int dreamed = 0;
  for (int64_t t = 0; t < std::ssize(is_first); ++t) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    const Tensor real = row(t).at(image);
    Tensor frame = real;
    if (t < model.context_frames() || is_first[t] != 0) {
      state = model.Begin(std::array{SpawnAt(stream, spaces, t, model.context_frames())});
    } else {
      state.merge(row(t - 1));
      state = model.Step(state, nn::SeededNoise(DeriveSeed(seed, t), 0, 1, model.device()), false);
      frame = state.at(image);
      error += (frame.to(torch::kFloat32) - real).abs().mean().item<double>() / 255;
      ++dreamed;
    }
    DW_RETURN_IF_ERROR(video.Add(video::SideBySide(PictureOf(real), PictureOf(frame))));
  }
  DW_RETURN_IF_ERROR(video.Finish());
  return error / std::max(1, dreamed);
}

}  // namespace dreamweir::dreams
