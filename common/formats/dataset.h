// Directories with an .npz file for each episode. docs/datasets.md has the layout.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>
#include <vector>

#include "common/base/files.h"
#include "common/data/space.h"

namespace dreamweir {

// The columns of one episode's rows, from is_first to is_last.
struct Episode {
  int64_t rows() const { return columns.at(column::kReward).rows(); }

  Arrays columns;
  // Continuous actions lie in [-1, 1], and not in the environment's range.
  bool normalized_actions = false;
  // It was played with env.life_loss, so rows before the last may be is_terminal too.
  bool life_loss = false;
};

// InvalidArgument unless all have as many rows, and the reward and the flags are there.
absl::Status CheckColumns(const Arrays& columns);

absl::Status WriteEpisode(const Path& directory, int64_t index, Episode episode);
// Errors name the file.
absl::StatusOr<Episode> ReadEpisode(const Path& path);

// The .npz files of a directory, or that one file. There is at least one.
absl::StatusOr<std::vector<Path>> ListDataset(const Path& path);

// Hands each episode to `take` as an environment with `spaces` would have given it: with the
// columns of BlankRows and the actions, and no others.
absl::Status ReadDataset(const Path& path, const Spaces& spaces,
                         absl::FunctionRef<absl::Status(const Arrays&)> take);

// Cuts consecutive rows into episodes.
class EpisodeSplitter {
 public:
  using Sink = std::function<absl::Status(Arrays)>;

  // An episode whose start or end is missing is left out, or with `keep_parts` is taken to start
  // and to be cut off where its rows do.
  EpisodeSplitter(Sink sink, bool keep_parts) : sink_(std::move(sink)), keep_parts_(keep_parts) {}

  // `rows` have passed CheckColumns.
  absl::Status Add(const Arrays& rows);
  // No rows follow on from those so far.
  absl::Status Break();

  int64_t rows_left_out() const { return left_out_; }

 private:
  Sink sink_;
  bool keep_parts_;
  Arrays open_;
  int64_t left_out_ = 0;
};

}  // namespace dreamweir
