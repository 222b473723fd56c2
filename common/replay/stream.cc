#include "common/replay/stream.h"

#include <algorithm>
#include <cstring>

namespace dreamweir::replay {
namespace {

// What a map node, a shape and their allocations take for each array.
constexpr int64_t kBookkeepingBytes = 192;

int64_t LengthOf(const Arrays& sequences) { return sequences.begin()->second.type().shape.at(1); }

}  // namespace

int64_t Rows::bytes() const {
  int64_t total = 0;
  for (const Arrays* arrays : {&columns, &states}) {
    for (const auto& [name, array] : *arrays) total += array.type().bytes() + kBookkeepingBytes;
  }
  return total;
}

void Stream::Append(Rows rows) {
  const int64_t count = rows.count();
  chunks_.push_back({end_, std::move(rows)});
  end_ += count;
}

Rows Stream::PopOldest() {
  Rows rows = std::move(chunks_.front().rows);
  chunks_.pop_front();
  return rows;
}

template <typename Chunks, typename Visit>
void Stream::ForEachPart(Chunks& chunks, int64_t first, int64_t length, Visit visit) {
  auto chunk = std::ranges::upper_bound(chunks, first, {}, &Chunk::first);
  if (chunk != chunks.begin()) --chunk;
  for (; chunk != chunks.end() && chunk->first < first + length; ++chunk) {
    const int64_t from = std::max(first, chunk->first);
    const int64_t to = std::min(first + length, chunk->first + chunk->rows.count());
    if (from < to) visit(chunk->rows, from - chunk->first, from - first, to - from);
  }
}

void Stream::Read(int64_t first, int64_t slot, Rows& sample) const {
  ForEachPart(chunks_, first, LengthOf(sample.columns),
              [&](const Rows& rows, int64_t source, int64_t target, int64_t count) {
                for (auto& [name, column] : sample.columns) {
                  const auto row = rows.columns.at(name).row<char>(source);
                  std::memcpy(column.row<char>(slot).data() + target * row.size(), row.data(),
                              count * row.size());
                }
                if (target != 0) return;
                for (auto& [name, state] : sample.states) {
                  std::ranges::copy(rows.states.at(name).row<char>(source),
                                    state.row<char>(slot).begin());
                }
              });
}

void Stream::WriteStates(int64_t first, int64_t slot, const Arrays& states) {
  ForEachPart(chunks_, first, LengthOf(states),
              [&](Rows& rows, int64_t target, int64_t source, int64_t count) {
                for (const auto& [name, state] : states) {
                  const auto row = rows.states.at(name).row<char>(target);
                  std::memcpy(row.data(), state.row<char>(slot).data() + source * row.size(),
                              count * row.size());
                }
              });
}

}  // namespace dreamweir::replay
