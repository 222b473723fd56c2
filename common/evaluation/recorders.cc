#include "common/evaluation/recorders.h"

#include <algorithm>
#include <limits>

#include "common/base/status.h"
#include "common/formats/dataset.h"
#include "common/video/picture.h"
#include "common/video/video.h"

namespace dreamweir::evaluation {
namespace {

constexpr int64_t kLeastHeight = 128;

class VideoRecorder final : public EvalObserver {
 public:
  VideoRecorder(v1::EvaluationSpec spec, envs::Env& env, std::string prefix)
      : spec_(std::move(spec)), env_(env), prefix_(std::move(prefix)) {}

  absl::Status OnStep(const EvalStep& step) override {
    for (const auto [env, episode, last] : step.active_episodes) {
      if (episode >= spec_.videos()) continue;
      const auto entry = videos_
                             .try_emplace(episode, absl::StrCat(prefix_, "episode-", episode),
                                          spec_.video_format(), env_.spaces().steps_per_second)
                             .first;
      DW_ASSIGN_OR_RETURN(const Array picture, PictureOf(step, env));
      DW_RETURN_IF_ERROR(entry->second.Add(video::Enlarge(video::ToRgb(picture), kLeastHeight)));
      if (last) DW_RETURN_IF_ERROR(videos_.extract(entry).mapped().Finish());
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Array> PictureOf(const EvalStep& step, int64_t env) {
    DW_ASSIGN_OR_RETURN(std::optional<Array> drawn, env_.Render(env));
    if (drawn) return *std::move(drawn);
    for (const auto& [name, type] : env_.spaces().observations) {
      if (IsByteImage(type)) return EntryOf(step.rows.at(column::Observation(name)), env);
    }
    return InvalidArgument(
        "there is nothing to film: the environment shows no image, and has no render mode "
        "rgb_array");
  }

  v1::EvaluationSpec spec_;
  envs::Env& env_;
  std::string prefix_;
  std::map<int64_t, video::Video> videos_;
};

class EpisodeWriter final : public EvalObserver {
 public:
  EpisodeWriter(std::string directory, bool life_loss)
      : directory_(std::move(directory)), life_loss_(life_loss) {}

  absl::Status OnStep(const EvalStep& step) override {
    for (const auto [env, episode, last] : step.active_episodes) {
      Arrays& columns = open_[episode];
      for (const auto& [name, row] : SliceRows(step.rows, env, 1)) AppendRows(row, columns[name]);
      if (!last) continue;
      // An episode that the evaluation cut off needs is_last too.
      columns.at(column::kIsLast).values<uint8_t>().back() = 1;
      if (step.ended.contains(env)) AddInfo(step.ended.at(env), columns);
      DW_RETURN_IF_ERROR(WriteEpisode(
          directory_, episode,
          {.columns = std::move(open_.extract(episode).mapped()), .life_loss = life_loss_}));
    }
    return absl::OkStatus();
  }

 private:
  // Adds a column for each number, which has it in the last row.
  static void AddInfo(const v1::Episode& episode, Arrays& columns) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    for (const auto& [name, value] : episode.info()) {
      Array numbers({DType::kFloat32, {columns.at(column::kReward).rows()}});
      numbers.values<float>().back() = static_cast<float>(std::clamp(value, -kLargest, kLargest));
      columns["info/" + name] = std::move(numbers);
    }
  }

  std::string directory_;
  bool life_loss_;
  std::map<int64_t, Arrays> open_;
};

}  // namespace

std::unique_ptr<EvalObserver> MakeVideoRecorder(const v1::EvaluationSpec& spec, envs::Env& env,
                                                std::string prefix) {
  return std::make_unique<VideoRecorder>(spec, env, std::move(prefix));
}

std::unique_ptr<EvalObserver> MakeEpisodeWriter(std::string directory, bool life_loss) {
  return std::make_unique<EpisodeWriter>(std::move(directory), life_loss);
}

Array EntryOf(const Array& column, int64_t env) {
  const std::span<const char> bytes = column.row<char>(env);
  return Array::FromBytes(column.type().Row(), {bytes.begin(), bytes.end()}).value();
}

}  // namespace dreamweir::evaluation
