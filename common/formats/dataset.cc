#include "common/formats/dataset.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/formats/npy.h"

namespace dreamweir {
namespace {

constexpr int64_t kEpisodeVersion = 1;
constexpr char kVersionKey[] = "format_version";
constexpr char kLifeLossKey[] = "life_loss";
constexpr char kNormalizedKey[] = "normalized_actions";

Array Scalar(int64_t value) {
  Array array(ArrayType{DType::kInt64, {}});
  array.values<int64_t>()[0] = value;
  return array;
}

// Removes a scalar from `arrays` and returns its value, or 0 if it is missing.
double TakeScalar(Arrays& arrays, const std::string& name) {
  const auto node = arrays.extract(name);
  return node && node.mapped().type().elements() == 1 ? ElementOf(node.mapped(), 0) : 0;
}

absl::Status CheckEpisode(const Episode& episode) {
  const Arrays& columns = episode.columns;
  DW_RETURN_IF_ERROR(CheckColumns(columns));
  const int64_t rows = columns.at(column::kReward).rows();
  if (rows < 2) return InvalidArgument("an episode has at least 2 rows, not ", rows);
  for (int64_t row = 0; row < rows; ++row) {
    const auto flag = [&](const char* name) { return ElementOf(columns.at(name), row) != 0; };
    if (flag(column::kIsFirst) != (row == 0) || flag(column::kIsLast) != (row == rows - 1) ||
        (flag(column::kIsTerminal) && row != rows - 1 && !episode.life_loss)) {
      return InvalidArgument("is_first must mark the first row, and is_last and any is_terminal ",
                             "the last, but row ", row, " of ", rows, " differs");
    }
  }
  for (const std::string& kind : {column::Observation(""), column::Action("")}) {
    const auto first = columns.lower_bound(kind);
    if (first == columns.end() || !first->first.starts_with(kind))
      return InvalidArgument("it has no array ", kind, "NAME");
  }
  for (const auto& [name, array] : columns) {
    if (const auto index = FindNonFinite(array)) {
      return InvalidArgument(name, " is ", ElementOf(array, *index), " in row ",
                             *index / array.type().Row().elements());
    }
  }
  return absl::OkStatus();
}

// Finds the column `kind` + `name`. If the environment has just one of that kind (`alone`), the
// only column that fits is accepted under any name.
absl::StatusOr<const Array*> FindColumn(const Arrays& columns, const std::string& kind,
                                        const std::string& name, const ArrayType& row, bool alone,
                                        bool is_image = false) {
  const auto fits = [&](const Array& array) {
    const Shape shape = array.type().Row().shape;
    if (!is_image) return array.type().Row().elements() == row.elements();
    return (array.type().dtype == DType::kUint8 || !IsByteImage(row)) &&
           (shape == row.shape ||
            (shape == Shape{row.shape[0], row.shape[1]} && row.shape[2] == 1));
  };
  std::vector<const Array*> fitting;
  std::string found;
  for (const auto& [key, array] : columns) {
    if (!key.starts_with(kind)) continue;
    if (key == kind + name && fits(array)) return &array;
    if (fits(array)) fitting.push_back(&array);
    absl::StrAppend(&found, found.empty() ? "" : ", ", key, " ", array.type().Row().ToString());
  }
  if (alone && fitting.size() == 1 && !columns.contains(kind + name)) return fitting[0];
  return InvalidArgument("the environment needs ", kind, name, " ", row.ToString(), ", but it has ",
                         found);
}

absl::StatusOr<Array> Convert(const Array& source, const ArrayType& row) {
  const ArrayType type = row.Times(source.rows());
  if (source.type().dtype == row.dtype) return Array::FromBytes(type, std::string(source.bytes()));
  Array array(type);
  for (int64_t i = 0; i < type.elements(); ++i) {
    const double value = ElementOf(source, i);
    const auto within = [&](double low, double high) {
      return value == std::round(value) && value >= low && value <= high;
    };
    if (row.dtype == DType::kFloat32 && std::abs(value) < 3e38) {
      array.values<float>()[i] = static_cast<float>(value);
    } else if (row.dtype == DType::kInt64 && within(-1e15, 1e15)) {
      array.values<int64_t>()[i] = static_cast<int64_t>(value);
    } else if (row.dtype == DType::kUint8 && within(0, 255)) {
      array.values<uint8_t>()[i] = static_cast<uint8_t>(value);
    } else {
      return InvalidArgument(value, " cannot be stored as ", NameOf(row.dtype));
    }
  }
  return array;
}

absl::StatusOr<Array> ConvertAction(const Array& source, const ActionSpace& space,
                                    bool normalized) {
  DW_ASSIGN_OR_RETURN(Array array, Convert(source, space.type));
  const int64_t width = space.type.elements();
  for (int64_t i = 0; i < array.type().elements(); ++i) {
    if (space.continuous()) {
      const float low = space.low[i % width];
      const float high = space.high[i % width];
      float& value = array.values<float>()[i];
      value = std::clamp(normalized ? std::lerp(low, high, (value + 1) / 2) : value, low, high);
    } else if (const int64_t choice = array.values<int64_t>()[i];
               choice < 0 || choice >= space.choices[i % width]) {
      return InvalidArgument("it must be from 0 to ", space.choices[i % width] - 1, ", not ",
                             choice);
    }
  }
  return array;
}

// Without its masks, a dataset would teach that every action is legal.
absl::StatusOr<Array> ConvertMask(const Arrays& columns, const Spaces& spaces) {
  const ArrayType row{DType::kUint8, {CountChoices(spaces)}};
  const auto found = columns.find(column::kActionMask);
  if (found == columns.end() || found->second.type().Row().shape != row.shape) {
    return InvalidArgument("the environment has action masks, so it needs the array action_mask ",
                           row.ToString(), "; add that, or set env.action_masks=false");
  }
  return Annotate(Convert(found->second, row), column::kActionMask);
}

absl::StatusOr<Arrays> Conform(const Episode& episode, const Spaces& spaces) {
  Arrays rows;
  for (const auto& [name, type] : spaces.observations) {
    DW_ASSIGN_OR_RETURN(const Array* source,
                        FindColumn(episode.columns, column::Observation(""), name, type,
                                   spaces.observations.size() == 1, spaces.IsImage(name)));
    DW_ASSIGN_OR_RETURN(rows[column::Observation(name)],
                        Annotate(Convert(*source, type), column::Observation(name)));
  }
  for (const auto& [name, space] : spaces.actions) {
    DW_ASSIGN_OR_RETURN(const Array* source, FindColumn(episode.columns, column::Action(""), name,
                                                        space.type, spaces.actions.size() == 1));
    DW_ASSIGN_OR_RETURN(
        rows[column::Action(name)],
        Annotate(ConvertAction(*source, space, episode.normalized_actions), column::Action(name)));
  }
  if (spaces.has_action_mask) {
    DW_ASSIGN_OR_RETURN(rows[column::kActionMask], ConvertMask(episode.columns, spaces));
  }
  for (const auto& [name, blank] : BlankRows({}, 1)) {
    DW_ASSIGN_OR_RETURN(rows[name],
                        Annotate(Convert(episode.columns.at(name), blank.type().Row()), name));
  }
  return rows;
}

}  // namespace

absl::Status CheckColumns(const Arrays& columns) {
  for (const auto& [name, blank] : BlankRows({}, 1)) {
    if (!columns.contains(name) || columns.at(name).type().shape.size() != 1)
      return InvalidArgument("it has no array ", name, " with a number for each row");
  }
  const int64_t rows = columns.at(column::kReward).rows();
  for (const auto& [name, array] : columns) {
    if (array.type().shape.empty() || array.rows() != rows)
      return InvalidArgument(name, " is ", array.type().ToString(), ", but there are ", rows,
                             " rows");
  }
  return absl::OkStatus();
}

absl::Status WriteEpisode(const Path& directory, int64_t index, Episode episode) {
  DW_RETURN_IF_ERROR(CheckEpisode(episode));
  episode.columns[kVersionKey] = Scalar(kEpisodeVersion);
  if (episode.normalized_actions) episode.columns[kNormalizedKey] = Scalar(1);
  if (episode.life_loss) episode.columns[kLifeLossKey] = Scalar(1);
  return WriteNpz(directory / absl::StrFormat("episode-%08d.npz", index), episode.columns);
}

absl::StatusOr<Episode> ReadEpisode(const Path& path) {
  Episode episode;
  DW_ASSIGN_OR_RETURN(episode.columns, ReadNpz(path));
  const double version = TakeScalar(episode.columns, kVersionKey);
  if (version > kEpisodeVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " has format version ", version,
                     ", which needs a later release of Dreamweir"));
  }
  if (version != kEpisodeVersion) {
    return InvalidArgument(path.string(),
                           " is no episode of Dreamweir's, for it has no format_version; ",
                           "dreamweir dataset import --format converts others");
  }
  episode.normalized_actions = TakeScalar(episode.columns, kNormalizedKey) != 0;
  episode.life_loss = TakeScalar(episode.columns, kLifeLossKey) != 0;
  DW_RETURN_IF_ERROR(Annotate(CheckEpisode(episode), path.string()));
  return episode;
}

absl::StatusOr<std::vector<Path>> ListDataset(const Path& path) {
  if (!Exists(path)) return absl::NotFoundError(path.string() + " does not exist");
  if (!is_directory(path)) return std::vector{path};
  std::vector<Path> files = ListDirectory(path);
  std::erase_if(files, [](const Path& file) {
    return file.extension() != ".npz" || file.filename().string().starts_with('.');
  });
  if (files.empty()) return absl::NotFoundError(path.string() + " holds no .npz file");
  return files;
}

absl::Status ReadDataset(const Path& path, const Spaces& spaces,
                         absl::FunctionRef<absl::Status(const Arrays&)> take) {
  DW_ASSIGN_OR_RETURN(const std::vector<Path> files, ListDataset(path));
  for (const Path& file : files) {
    DW_ASSIGN_OR_RETURN(const Episode episode, ReadEpisode(file));
    DW_ASSIGN_OR_RETURN(const Arrays rows, Annotate(Conform(episode, spaces), file.string()));
    DW_RETURN_IF_ERROR(take(rows));
  }
  return absl::OkStatus();
}

absl::Status EpisodeSplitter::Add(const Arrays& rows) {
  const int64_t count = rows.at(column::kReward).rows();
  const auto flag = [&](const char* name, int64_t row) {
    return ElementOf(rows.at(name), row) != 0;
  };
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    if (flag(column::kIsFirst, begin)) DW_RETURN_IF_ERROR(Break());
    for (++end; end < count && !flag(column::kIsLast, end - 1) && !flag(column::kIsFirst, end);)
      ++end;
    const bool continues = !open_.empty();
    for (const auto& [name, part] : SliceRows(rows, begin, end - begin)) {
      Array& target = open_[name];
      if (continues && (open_.size() != rows.size() || target.type().Row() != part.type().Row()))
        return InvalidArgument("the arrays change within an episode, at ", name);
      AppendRows(part, target);
    }
    if (flag(column::kIsLast, end - 1)) DW_RETURN_IF_ERROR(Break());
  }
  return absl::OkStatus();
}

absl::Status EpisodeSplitter::Break() {
  Arrays episode = std::exchange(open_, {});
  if (episode.empty()) return absl::OkStatus();
  const int64_t rows = episode.at(column::kReward).rows();
  const bool whole = ElementOf(episode.at(column::kIsFirst), 0) != 0 &&
                     ElementOf(episode.at(column::kIsLast), rows - 1) != 0;
  if (rows < 2 || !(whole || keep_parts_)) {
    left_out_ += rows;
    return absl::OkStatus();
  }
  for (const auto& [name, row] :
       {std::pair{column::kIsFirst, int64_t{0}}, {column::kIsLast, rows - 1}})
    (episode[name] = Array({DType::kUint8, {rows}})).values<uint8_t>()[row] = 1;
  return sink_(std::move(episode));
}

}  // namespace dreamweir
