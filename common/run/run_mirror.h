// Keeps a run in object storage. Its processes work in a directory, whose files are uploaded.
#pragma once

#include "common/run/run_directory.h"
#include "common/storage/mirror.h"

namespace dreamweir {

// A worker that waits for this is given time, since it holds the only copy of its files.
inline constexpr char kUploadWait[] = "its uploads";
// A worker's error begins with this if they did not arrive.
inline constexpr char kUploadError[] = "its files were not uploaded";
inline constexpr absl::Duration kLongestUploadWait = absl::Hours(24);

// Returns the mirror between the run's directory and `url`.
absl::StatusOr<storage::Mirror> MirrorOf(const RunDirectory& run, const std::string& url);

// Selects the files that a run's coordinator writes.
storage::Selection CoordinatorsFiles();
// Selects what a model needs beside its weights.
storage::Selection SettingsFiles();
// Selects the whole run, with its replay or without.
storage::Selection RunFiles(bool with_replay);

// Downloads the selected files of the run at `url` into a directory that is no mirror afterwards.
absl::Status CopyRun(const std::string& url, const Path& directory,
                     const storage::Selection& selection);

// Describes a failed upload for the run's warnings.
std::string DescribeUploadFailure(const absl::Status& failure);

}  // namespace dreamweir
