#include "common/replay/table.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"

namespace dreamweir::replay {
namespace {

// Protocol Buffers carry no more.
constexpr double kLargestSample = 2e9;

// Checks that `arrays` are exactly those of `types`, each with `leading` axes in front.
template <typename RowTypes>
absl::Status CheckTypes(const Arrays& arrays, const RowTypes& types, const Shape& leading) {
  for (const auto& [name, array] : arrays) {
    const auto found = types.find(name);
    if (found == types.end()) return InvalidArgument("the table has no ", name);
    ArrayType expected = found->second;
    expected.shape.insert(expected.shape.begin(), leading.begin(), leading.end());
    if (array.type() != expected) {
      return InvalidArgument(name, " must be ", expected.ToString(), ", not ",
                             array.type().ToString());
    }
  }
  for (const auto& [name, type] : types) {
    if (!arrays.contains(name)) return InvalidArgument(name, " is missing");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Table::Admit(const Rows& rows) {
  if (rows.columns.empty()) return InvalidArgument("a chunk must have columns");
  RowTypes columns = column_types_;
  RowTypes states = state_types_;
  for (auto [arrays, types] : {std::pair{&rows.columns, &columns}, {&rows.states, &states}}) {
    for (const auto& [name, array] : *arrays) {
      if (array.type().shape.empty() || array.bytes().empty()) {
        return InvalidArgument(name, " has no rows");
      }
      if (column_types_.empty()) types->emplace(name, array.type().Row());
    }
    DW_RETURN_IF_ERROR(CheckTypes(*arrays, *types, {rows.count()}));
  }
  if (rows.bytes() > capacity_) {
    return InvalidArgument("a chunk of ", WithCommas(rows.bytes()), " bytes exceeds the shard's ",
                           WithCommas(capacity_), "; raise replay.capacity");
  }
  column_types_ = std::move(columns);
  state_types_ = std::move(states);
  return absl::OkStatus();
}

absl::Status Table::Append(Chunk chunk) {
  if (chunk.sequence < 0 || chunk.sequence == std::numeric_limits<int64_t>::max()) {
    return InvalidArgument("a chunk's sequence cannot be ", chunk.sequence);
  }
  const absl::MutexLock lock(mutex_);
  DW_RETURN_IF_ERROR(Admit(chunk.rows));
  Writer& writer = writers_[{chunk.stream, chunk.incarnation}];
  if (chunk.sequence < writer.next_sequence) return absl::OkStatus();

  while (usage_.bytes + chunk.rows.bytes() > capacity_) EvictOldest();
  // A serial is never used again once its rows are gone, so that old keys match nothing.
  if (chunk.sequence > writer.next_sequence || !streams_.contains(writer.serial)) {
    writer.serial = ++last_serial_;
  }
  writer.next_sequence = chunk.sequence + 1;
  usage_.bytes += chunk.rows.bytes();
  usage_.rows += chunk.rows.count();
  usage_.appended_rows += chunk.rows.count();
  arrivals_.push_back(writer.serial);
  streams_[writer.serial].Append(std::move(chunk.rows));
  return absl::OkStatus();
}

void Table::EvictOldest() {
  const auto stream = streams_.find(arrivals_.front());
  arrivals_.pop_front();
  const Rows evicted = stream->second.PopOldest();
  usage_.bytes -= evicted.bytes();
  usage_.rows -= evicted.count();
  if (stream->second.empty()) streams_.erase(stream);
}

absl::StatusOr<Rows> Table::BlankSample(int64_t count, int64_t length) const {
  double bytes = 0;
  for (const auto& [name, type] : column_types_)
    bytes += static_cast<double>(type.Times(length).bytes());
  for (const auto& [name, type] : state_types_) bytes += static_cast<double>(type.bytes());
  if (bytes * static_cast<double>(count) > kLargestSample) {
    return InvalidArgument(count, " sequences of ", length, " rows exceed the 2 GB of one message");
  }
  Rows rows;
  for (const auto& [name, type] : column_types_)
    rows.columns.emplace(name, type.Times(length).Times(count));
  for (const auto& [name, type] : state_types_) rows.states.emplace(name, type.Times(count));
  return rows;
}

absl::StatusOr<Sample> Table::Draw(int64_t count, int64_t length) {
  if (count < 0 || length < 1) {
    return InvalidArgument("cannot draw ", count, " sequences of ", length, " rows");
  }
  const absl::MutexLock lock(mutex_);
  // Numbers all sequences; each entry is a stream's serial, under the number that follows its last.
  std::vector<std::pair<int64_t, uint64_t>> ends;
  int64_t mass = 0;
  for (const auto& [serial, stream] : streams_) {
    const int64_t starts = stream.end() - stream.begin() - length + 1;
    if (starts > 0) ends.emplace_back(mass += starts, serial);
  }
  if (mass == 0 && usage_.appended_rows > usage_.rows) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the shard is full, yet holds no sequence of ", length, " rows; raise replay.capacity"));
  }
  Sample sample{.mass = static_cast<double>(mass)};
  if (mass == 0 || count == 0) return sample;

  DW_ASSIGN_OR_RETURN(sample.rows, BlankSample(count, length));
  for (int64_t slot = 0; slot < count; ++slot) {
    const int64_t number = std::uniform_int_distribution<int64_t>(0, mass - 1)(random_);
    const auto [end, serial] =
        *std::ranges::upper_bound(ends, number, {}, &std::pair<int64_t, uint64_t>::first);
    const Stream& stream = streams_.at(serial);
    const int64_t first = stream.begin() + (end - 1 - number);
    stream.Read(first, slot, sample.rows);
    sample.keys.push_back({incarnation_, serial, first});
  }
  usage_.sampled_rows += count * length;
  return sample;
}

absl::Status Table::UpdateStates(std::span<const RowKey> keys, const Arrays& states) {
  if (states.empty() || states.begin()->second.type().shape.size() < 2) {
    return InvalidArgument("states must be shaped [keys, rows, ...]");
  }
  const int64_t length = states.begin()->second.type().shape[1];
  const absl::MutexLock lock(mutex_);
  DW_RETURN_IF_ERROR(CheckTypes(states, state_types_, {std::ssize(keys), length}));
  for (int64_t slot = 0; slot < std::ssize(keys); ++slot) {
    const RowKey& key = keys[slot];
    const auto stream = streams_.find(key.stream_serial);
    if (key.table_incarnation == incarnation_ && stream != streams_.end() && key.row >= 0 &&
        key.row < stream->second.end()) {
      stream->second.WriteStates(key.row, slot, states);
    }
  }
  return absl::OkStatus();
}

Table::Usage Table::usage() const {
  const absl::MutexLock lock(mutex_);
  return usage_;
}

}  // namespace dreamweir::replay
