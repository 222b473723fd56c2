#include "common/formats/spawns.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/formats/npy.h"

namespace dreamweir {
namespace {

constexpr std::string_view kSmall = "low_res.npy", kFull = "full_res.npy";
constexpr std::string_view kActions = "act.npy", kLaterActions = "next_act.npy";
constexpr std::string_view kInfo = "info.json";  // DIAMOND's entries say there where they are from.

// Returns whether a file is hidden, like those that a file manager leaves behind.
bool IsHidden(const Path& file) { return file.filename().string().starts_with('.'); }

// An array of any number of rows, each shaped like `row`.
absl::StatusOr<Array> ReadRows(const Path& path, const Shape& row) {
  DW_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
  DW_ASSIGN_OR_RETURN(Array array, Annotate(DecodeNpy(std::move(bytes)), path.string()));
  if (!array.type().shape.empty() && array.type().Row().shape == row) return array;
  return InvalidArgument(path.string(), " has the shape [", absl::StrJoin(array.type().shape, ", "),
                         "], not [frames", row.empty() ? "" : ", ", absl::StrJoin(row, ", "), "]");
}

// `image` is [height, width, channels], and the file has its channels first.
absl::StatusOr<Array> ReadFrames(const Path& path, const Shape& image) {
  const int64_t pixels = image[0] * image[1];
  const int64_t channels = image[2];
  DW_ASSIGN_OR_RETURN(const Array planes, ReadRows(path, {channels, image[0], image[1]}));
  Array frames(ArrayType{DType::kUint8, image}.Times(planes.rows()));
  for (int64_t i = 0; uint8_t& byte : frames.values<uint8_t>()) {
    const int64_t frame = i / (pixels * channels);
    const double value =
        ElementOf(planes, (frame * channels + i % channels) * pixels + i / channels % pixels);
    if (!(value >= 0 && value <= 255))
      return InvalidArgument(path.string(), " has the value ", value, "; pixels are from 0 to 255");
    byte = static_cast<uint8_t>(std::lround(value));
    ++i;
  }
  return frames;
}

absl::StatusOr<Array> ReadActions(const Path& path, const ActionSpace& space) {
  DW_ASSIGN_OR_RETURN(const Array numbers, ReadRows(path, space.type.shape));
  Array actions(space.type.Times(numbers.rows()));
  for (int64_t i = 0; i < actions.type().elements(); ++i) {
    const double value = ElementOf(numbers, i);
    const int64_t element = i % space.type.elements();
    const double low = space.continuous() ? space.low[element] : 0;
    const double high =
        space.continuous() ? space.high[element] : static_cast<double>(space.choices[element] - 1);
    if (!(value >= low && value <= high) || (!space.continuous() && value != std::floor(value))) {
      return InvalidArgument(path.string(), " has the action ", value, ", but they are from ", low,
                             " to ", high, space.continuous() ? "" : ", and whole");
    }
    if (space.continuous()) {
      actions.values<float>()[i] = static_cast<float>(value);
    } else {
      actions.values<int64_t>()[i] = static_cast<int64_t>(value);
    }
  }
  return actions;
}

absl::Status CheckFiles(const Path& entry) {
  if (!is_directory(entry)) {
    return InvalidArgument(entry.string(), " is a stray file: a spawn directory holds only ",
                           "directories, each with ", kSmall, " and ", kActions);
  }
  for (const Path& file : ListDirectory(entry)) {
    const std::string name = file.filename().string();
    if (name == kSmall || name == kFull || name == kActions || name == kLaterActions ||
        name == kInfo || IsHidden(file))
      continue;
    return InvalidArgument(file.string(), " is a stray file: an entry holds only ", kSmall, ", ",
                           kFull, ", ", kActions, " and ", kLaterActions);
  }
  return absl::OkStatus();
}

absl::StatusOr<Spawn> ReadEntry(const Path& entry, const v1::DiffusionSpec& model,
                                const Spaces& spaces) {
  DW_RETURN_IF_ERROR(CheckFiles(entry));
  const auto& [image_name, image] = *spaces.observations.begin();
  const auto& [action_name, action] = *spaces.actions.begin();
  const std::string observation = column::Observation(image_name);
  const int64_t factor = std::max(1, model.upsampling());  // 0 for another model than diffusion.
  DW_ASSIGN_OR_RETURN(
      Array small, ReadFrames(entry / kSmall,
                              {image.shape[0] / factor, image.shape[1] / factor, image.shape[2]}));
  const int64_t frames = small.rows();
  if (frames < model.context_frames()) {
    return InvalidArgument((entry / kSmall).string(), " has ", frames,
                           " frames, but the model's context_frames is ", model.context_frames());
  }
  Spawn spawn{{{model.has_upsampler() ? kSmallFrame : observation, std::move(small)},
               {column::kReward, Array({DType::kFloat32, {frames}})}}};
  const auto add = [&](const std::string& name, std::string_view file,
                       absl::StatusOr<Array> array) -> absl::Status {
    DW_ASSIGN_OR_RETURN(spawn.rows[name], std::move(array));
    if (spawn.rows[name].rows() == frames) return absl::OkStatus();
    return InvalidArgument((entry / file).string(), " has ", spawn.rows[name].rows(),
                           " frames, but ", kSmall, " has ", frames);
  };
  if (model.has_upsampler())
    DW_RETURN_IF_ERROR(add(observation, kFull, ReadFrames(entry / kFull, image.shape)));
  const std::string taken = column::Action(action_name);
  DW_RETURN_IF_ERROR(add(taken, kActions, ReadActions(entry / kActions, action)));

  spawn.recorded_actions = SliceRows({{taken, spawn.rows.at(taken)}}, frames - 1, 1);
  if (Exists(entry / kLaterActions)) {
    DW_ASSIGN_OR_RETURN(const Array later, ReadActions(entry / kLaterActions, action));
    AppendRows(later, spawn.recorded_actions.at(taken));
  }
  return spawn;
}

}  // namespace

Spawn SpawnAt(const Arrays& stream, const Spaces& spaces, int64_t newest, int64_t frames) {
  const auto is_first = stream.at(column::kIsFirst).values<uint8_t>();
  const auto is_last = stream.at(column::kIsLast).values<uint8_t>();
  int64_t first = newest;
  while (first > 0 && newest - first + 1 < frames && is_first[first] == 0) --first;
  const int64_t later = std::ranges::find(is_last.subspan(newest), 1) - is_last.begin() - newest;

  Arrays rows = SliceRows(stream, first, newest - first + 1);
  Arrays onwards = SliceRows(stream, newest, later);
  Spawn spawn;
  spawn.rows.insert(rows.extract(column::kReward));
  for (const auto& [name, type] : spaces.observations)
    spawn.rows.insert(rows.extract(column::Observation(name)));
  for (const auto& [name, space] : spaces.actions) {
    spawn.rows.insert(rows.extract(column::Action(name)));
    spawn.recorded_actions.insert(onwards.extract(column::Action(name)));
  }
  return spawn;
}

absl::StatusOr<std::vector<Spawn>> ReadSpawns(const v1::DreamSpec& dream, const Spaces& spaces) {
  const Path directory = dream.spawn();
  std::vector<Path> entries = ListDirectory(directory);
  std::erase_if(entries, IsHidden);
  if (entries.empty()) {
    return InvalidArgument("dream.spawn: ", directory.string(),
                           !Exists(directory) ? " does not exist"
                           : is_directory(directory)
                               ? " is empty; it needs a directory for each entry"
                               : " is no directory");
  }
  if (spaces.actions.size() != 1)
    return InvalidArgument("dream.spawn cannot serve an environment with several named actions");
  std::vector<Spawn> spawns;
  spawns.reserve(entries.size());
  for (const Path& entry : entries) {
    absl::StatusOr<Spawn> spawn = ReadEntry(entry, dream.diffusion(), spaces);
    if (!spawn.ok()) return InvalidArgument("dream.spawn: ", spawn.status().message());
    spawns.push_back(*std::move(spawn));
  }
  return spawns;
}

}  // namespace dreamweir
