#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dreamweir {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// Creates a directory in TMPDIR, and deletes it with its contents on destruction. The constructor
// throws if the directory cannot be created.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

// Returns the error "cannot ACTION PATH", with the code and description of the current errno.
absl::Status LastError(std::string_view action, const Path& path);

// Writes all of `pieces` to `file`, in order. `path` is used only in the error message.
absl::Status WriteAll(const Descriptor& file, const Path& path,
                      std::vector<std::string_view> pieces);

// Makes a directory's new entries survive a power loss, if the file system supports that.
absl::Status SyncDirectory(const Path& path);

// Returns at most `limit` bytes of a file, starting at byte `offset`.
absl::StatusOr<std::string> ReadFile(const Path& path, int64_t offset = 0,
                                     int64_t limit = std::numeric_limits<int64_t>::max());

// Creates or replaces a file. After a crash at any point, `path` holds either what it held before
// or all of `contents`.
absl::Status WriteFileAtomically(const Path& path, std::string_view contents);

absl::Status AppendToFile(const Path& path, std::string_view contents);
absl::StatusOr<Descriptor> OpenForAppending(const Path& path);
absl::Status MakeDirectories(const Path& path);
// Deletes a file, or a directory with its contents. A missing path is not an error.
absl::Status RemoveAll(const Path& path);

// Returns false for a path that is missing or cannot be examined.
bool Exists(const Path& path);

// Returns a directory's entries in sorted order, or none if there is no such directory.
std::vector<Path> ListDirectory(const Path& path);

// Locks a directory until the result is destroyed or the process dies. Returns FailedPrecondition
// if another holder still has the lock after `patience`, or Cancelled if `stop` ends the wait.
absl::StatusOr<Descriptor> LockDirectory(const Path& path,
                                         absl::Duration patience = absl::ZeroDuration(),
                                         const std::stop_token& stop = {});
bool IsLocked(const Path& directory);

}  // namespace dreamweir
