#pragma once

#include <string>

#include "common/run/run_directory.h"
#include "dreamweir/v1/stored.pb.h"

namespace dreamweir::coordinator {

// Connects a coordinator's run directories with their place in object storage, between their
// starts. Without a URL, it does nothing. It is thread-safe.
class RunStorage {
 public:
  enum class Layout {
    kOneRun,    // The URL is that of a single run, whose directory is up to date.
    kShared,    // The workers use the coordinator's directories.
    kSeparate,  // Each worker has a directory of its own, and uploads its own files.
  };

  RunStorage() = default;
  RunStorage(std::string url, Layout layout) : url_(std::move(url)), layout_(layout) {}

  // Returns an empty text if the runs are only in directories.
  std::string UrlOf(const std::string& id) const;
  bool is_separate() const { return !url_.empty() && layout_ == Layout::kSeparate; }

  // Gives each stored run that has no directory in `runs` one with its summary.
  absl::Status DownloadSummaries(const Path& runs) const;
  absl::StatusOr<bool> Holds(const std::string& id) const;
  // Downloads what a resume needs.
  absl::Status Download(const std::string& id, const RunDirectory& run) const;
  // Refuses a resume with another number of shards, if no process could see the rows of all.
  absl::Status CheckShards(const RunDirectory& run, const v1::ExperimentSpec& spec) const;
  // Takes the run from any other coordinator, and uploads what its workers will read.
  absl::Status Claim(const std::string& id, const RunDirectory& run) const;
  absl::Status Remove(const std::string& id) const;

 private:
  std::string url_;
  Layout layout_ = Layout::kShared;
};

}  // namespace dreamweir::coordinator
