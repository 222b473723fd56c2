#pragma once

#include <absl/time/time.h>

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/storage/object_folder.h"

namespace dreamweir::storage {

// Names some of a folder's files, by how their paths within it begin.
struct Selection {
  bool Has(const std::string& name) const;

  std::vector<std::string> prefixes = {""};
  std::vector<std::string> excluded;
};

// Keeps a directory and a folder of objects alike. A record in the directory says what was last
// transferred, so that a later process knows which side has changed. Links, hidden files and those
// that end in .partial are left out. It is not thread-safe.
class Mirror {
 public:
  static constexpr char kRecord[] = ".mirror.json";

  struct Rules {
    Selection uploaded;
    // Says whether an object whose file is gone may be deleted.
    std::function<bool(const std::string& name)> may_delete = [](const auto&) { return false; };
  };

  Mirror(Path directory, ObjectFolder folder, Rules rules);
  // Makes a mirror that is only for downloads.
  Mirror(Path directory, ObjectFolder folder)
      : Mirror(std::move(directory), std::move(folder), Rules()) {}

  // Downloads the selected objects that have changed, and deletes the files of those that are gone.
  // A file that has changed only here is kept, for the next upload.
  absl::Status Download(const Selection& selection);

  // Takes the right to upload under the name `writer`. The uploads of any other directory that had
  // it then fail with Aborted, so a process that was presumed dead cannot undo its successor's
  // work.
  absl::Status Claim(const std::string& writer);

  // Uploads the files that have changed, in the order in which they did, and then deletes the
  // objects whose files are gone. Unless `all` is set, a file that has only grown may wait.
  absl::Status Upload(bool all);

  const ObjectFolder& folder() const { return folder_; }

 private:
  using Stamp = std::array<int64_t, 3>;  // A file's time of change, its size and its inode.
  struct Transfer {
    Stamp stamp;
    std::string version;
    absl::Time time = absl::InfinitePast();
  };

  std::map<std::string, Stamp> Scan() const;
  absl::Status DownloadOnce(const Selection& selection);
  absl::Status CheckClaim() const;
  absl::Status Send(const std::multimap<Stamp, std::string>& changed,
                    const std::vector<std::string>& gone);
  absl::Status SaveRecord() const;

  Path directory_;
  ObjectFolder folder_;
  Rules rules_;
  std::string claim_object_, claim_;
  std::map<std::string, Transfer> transfers_;
};

// Downloads the object at `url`, or else the selected objects under it, into `directory`. Returns
// the path that stands for `url`, or NotFound if there is nothing.
absl::StatusOr<Path> DownloadAny(const std::string& url, const Path& directory,
                                 const Selection& selection = {});

// Returns NotFound unless there is an object at `url` or under it.
absl::Status CheckExists(const std::string& url);

}  // namespace dreamweir::storage
