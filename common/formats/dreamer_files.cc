#include "common/formats/dreamer_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "common/base/status.h"
#include "common/formats/npy.h"

namespace dreamweir {
namespace {

constexpr char kAction[] = "action";

struct ChunkName {
  std::string id, successor;
  int64_t length = 0;
};

std::optional<ChunkName> ParseChunkName(const Path& file) {
  const std::vector<std::string> parts = absl::StrSplit(file.stem().string(), '-');
  ChunkName name;
  if (parts.size() != 4 || !absl::SimpleAtoi(parts[3], &name.length) || name.length < 0)
    return std::nullopt;
  name.id = parts[1];
  name.successor = parts[2];
  return name;
}

bool IsBookkeeping(const std::string& name) {
  const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(std::array{"log_", "log/", "dyn/", "enc/", "dec/"}, begins) ||
         std::set<std::string>{"id",       "stepid",  "consec", "reset",
                               "discount", "logprob", "deter",  "stoch"}
             .contains(name);
}

// Returns a file's arrays under Dreamweir's column names, without Dreamer's bookkeeping.
absl::StatusOr<Arrays> Rename(Arrays file) {
  if (!file.contains(kAction))
    return InvalidArgument("it has no array \"action\", so it is no file of Dreamer's replay");
  const Arrays own = BlankRows({}, 0);
  Arrays columns;
  for (auto& [name, array] : file) {
    if (IsBookkeeping(name)) continue;
    columns[own.contains(name) ? name
            : name == kAction  ? column::Action(name)
                               : column::Observation(name)] = std::move(array);
  }
  DW_RETURN_IF_ERROR(CheckColumns(columns));
  return columns;
}

// Builds an episode, turning one-hot actions into indices. The last row's action is unused.
Episode ToEpisode(Arrays columns) {
  Array& action = columns.at(column::Action(kAction));
  const Shape& shape = action.type().shape;
  const bool real = action.type().dtype >= DType::kFloat16;
  bool one_hot = real && shape.size() == 2 && shape[1] > 1;
  Array choices({DType::kInt64, {shape[0]}});
  for (int64_t row = 0; one_hot && row + 1 < shape[0]; ++row) {
    int ones = 0;
    for (int64_t i = 0; i < shape[1]; ++i) {
      const double value = ElementOf(action, row * shape[1] + i);
      // A straight-through sample is off by a rounding error.
      const bool hot = std::abs(value - 1) < 1e-3;
      one_hot &= hot || std::abs(value) < 1e-3;
      ones += hot ? 1 : 0;
      if (hot) choices.values<int64_t>()[row] = i;
    }
    one_hot &= ones == 1;
  }
  if (one_hot) action = std::move(choices);
  return {std::move(columns), real && !one_hot};
}

// Some writers leave flags out. Early ones have only a discount, which is 0 at a termination.
void SupplyFlags(Arrays& file) {
  const auto reward = file.find(column::kReward);
  if (reward == file.end() || reward->second.type().shape.size() != 1 || reward->second.rows() == 0)
    return;
  const int64_t rows = reward->second.rows();
  const auto flag = [&](const char* name, int64_t row, bool value) {
    (file[name] = Array({DType::kUint8, {rows}})).values<uint8_t>()[row] = value ? 1 : 0;
  };
  if (!file.contains(column::kIsFirst)) flag(column::kIsFirst, 0, true);
  flag(column::kIsLast, rows - 1, true);  // A time limit does not always set it.
  const auto discount = file.find("discount");
  if (!file.contains(column::kIsTerminal) && discount != file.end() &&
      discount->second.type().shape == Shape{rows})
    flag(column::kIsTerminal, rows - 1, ElementOf(discount->second, rows - 1) == 0);
}

bool IsZero(const Array& action, int64_t row) {
  const int64_t width = action.type().Row().elements();
  for (int64_t i = row * width; i < (row + 1) * width; ++i) {
    if (ElementOf(action, i) != 0) return false;  // By value, since -0.0 is a zero too.
  }
  return true;
}

// Returns whether the rows look like one episode whose actions are those that led to them: then the
// first row has none. DreamerV3's have the action taken next, so there it is the last row.
bool HasPrecedingActions(const Arrays& file) {
  const auto action = file.find(kAction);
  if (action == file.end() || action->second.type().shape.empty() || action->second.rows() < 2)
    return false;
  // An integer action of 0 is a valid choice, so it also takes a discount column, which DreamerV3
  // does not store, to tell the formats apart.
  const bool may_be_choice = action->second.type().dtype < DType::kFloat16;
  return IsZero(action->second, 0) && (!may_be_choice || file.contains("discount"));
}

absl::Status TakeV2(const Path& path, Arrays file, EpisodeSink take) {
  if (IsDreamerV3Chunk(path) && !file.contains("discount"))
    return InvalidArgument("it is a chunk of DreamerV3's replay; use --format dreamer_v3");
  SupplyFlags(file);
  DW_ASSIGN_OR_RETURN(Arrays columns, Rename(std::move(file)));
  Array& action = columns.at(column::Action(kAction));
  if (action.rows() < 2) return InvalidArgument("an episode has at least 2 rows");
  if (!IsZero(action, 0)) {
    return InvalidArgument(
        "its first row has an action, which DreamerV2's and dreamerv3-torch's never have. If each "
        "row has the action that was taken next, write it with dreamweir.write_episodes");
  }
  std::ranges::rotate(action.values<char>(),
                      action.values<char>().begin() + std::ssize(action.row<char>(0)));
  return take(ToEpisode(std::move(columns)));
}

absl::Status AddChunk(Arrays file, std::optional<int64_t> length, EpisodeSplitter& splitter) {
  if ((!length || file.contains("discount")) && HasPrecedingActions(file)) {
    return InvalidArgument(
        "it is no chunk of DreamerV3's replay: its first row has no action, as in the "
        "episodes of DreamerV2 and dreamerv3-torch. For those, use --format dreamer_v2");
  }
  DW_ASSIGN_OR_RETURN(const Arrays columns, Rename(std::move(file)));
  const int64_t rows = columns.at(column::kReward).rows();
  if (length > rows) return InvalidArgument("its name says ", *length, " rows, but it has ", rows);
  return splitter.Add(SliceRows(columns, 0, length.value_or(rows)));
}

}  // namespace

bool IsDreamerV3Chunk(const Path& file) { return ParseChunkName(file).has_value(); }

absl::Status ReadDreamerV2(const std::vector<Path>& files, EpisodeSink take) {
  for (const Path& path : files) {
    DW_ASSIGN_OR_RETURN(Arrays file, ReadNpz(path));
    DW_RETURN_IF_ERROR(Annotate(TakeV2(path, std::move(file), take), path.string()));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ReadDreamerV3(const std::vector<Path>& files, bool keep_parts,
                                      EpisodeSink take) {
  // A chunk that was saved again as it grew counts only at its longest.
  std::map<std::string, std::pair<Path, ChunkName>> unread;
  std::vector<std::string> order;
  for (const Path& path : files) {
    const ChunkName name = ParseChunkName(path).value_or(ChunkName{path, "", -1});
    const auto [entry, added] = unread.try_emplace(name.id, path, name);
    if (added) order.push_back(name.id);
    if (name.length > entry->second.second.length) entry->second = {path, name};
  }
  std::set<std::string> successors;
  for (const auto& [id, chunk] : unread) successors.insert(chunk.second.successor);
  std::ranges::stable_partition(order,
                                [&](const std::string& id) { return !successors.contains(id); });

  EpisodeSplitter splitter([&](Arrays columns) { return take(ToEpisode(std::move(columns))); },
                           keep_parts);
  for (const std::string& first : order) {
    for (auto node = unread.extract(first); node;
         node = unread.extract(node.mapped().second.successor)) {
      const auto& [path, name] = node.mapped();
      DW_ASSIGN_OR_RETURN(Arrays file, ReadNpz(path));
      const auto length = name.length < 0 ? std::nullopt : std::optional(name.length);
      absl::Status status = AddChunk(std::move(file), length, splitter);
      if (status.ok() && !unread.contains(name.successor)) status = splitter.Break();
      DW_RETURN_IF_ERROR(Annotate(status, path.string()));
    }
  }
  return splitter.rows_left_out();
}

}  // namespace dreamweir
