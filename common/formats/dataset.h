// Reads and writes datasets: directories with one .npz file per episode. docs/datasets.md describes
// the layout.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>
#include <vector>

#include "common/base/files.h"
#include "common/data/space.h"

namespace dreamweir {

// Holds the columns of one episode, from its is_first row to its is_last row.
struct Episode {
  int64_t rows() const { return columns.at(column::kReward).rows(); }

  Arrays columns;
  // If true, continuous actions lie in [-1, 1] rather than in the environment's range.
  bool normalized_actions = false;
  // If true, the episode used env.life_loss, so rows before the last may be is_terminal too.
  bool life_loss = false;
};

// Returns InvalidArgument unless the reward and the flags are present and all columns have the same
// number of rows.
absl::Status CheckColumns(const Arrays& columns);

absl::Status WriteEpisode(const Path& directory, int64_t index, Episode episode);
// Reads and validates one episode. Errors name the file.
absl::StatusOr<Episode> ReadEpisode(const Path& path);

// Returns the sorted .npz files of a directory, or `path` itself if it is a file. Returns NotFound
// if there are none.
absl::StatusOr<std::vector<Path>> ListDataset(const Path& path);

// Calls `take` with each episode, converted to the names and types of `spaces`. An episode has
// exactly the columns of BlankRows() and the actions, but for a critic's own observations.
absl::Status ReadDataset(const Path& path, const Spaces& spaces,
                         absl::FunctionRef<absl::Status(const Arrays&)> take);

// Splits a stream of consecutive rows into episodes, and passes each to a sink.
class EpisodeSplitter {
 public:
  using Sink = std::function<absl::Status(Arrays)>;

  // An episode whose start or end is missing is dropped. With `keep_parts` it is kept instead, with
  // is_first set on its first row and is_last on its last. A single row is always dropped.
  EpisodeSplitter(Sink sink, bool keep_parts) : sink_(std::move(sink)), keep_parts_(keep_parts) {}

  // Adds the next rows of the stream, which must have passed CheckColumns().
  absl::Status Add(const Arrays& rows);
  // Ends the open episode. Call it at a gap in the stream, and at the stream's end.
  absl::Status Break();

  int64_t rows_left_out() const { return left_out_; }

 private:
  Sink sink_;
  bool keep_parts_;
  Arrays open_;
  int64_t left_out_ = 0;
};

}  // namespace dreamweir
