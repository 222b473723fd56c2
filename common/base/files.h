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

// In TMPDIR, and deleted with all that is in it. Throws if it cannot be made.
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

// "cannot ACTION PATH", with errno's meaning.
absl::Status LastError(std::string_view action, const Path& path);

// Writes `pieces` one after the other. `path` is for the error.
absl::Status WriteAll(const Descriptor& file, const Path& path,
                      std::vector<std::string_view> pieces);

// Makes its new names outlive a loss of power, if the file system can.
absl::Status SyncDirectory(const Path& path);

// At most `limit` bytes from `offset` on.
absl::StatusOr<std::string> ReadFile(const Path& path, int64_t offset = 0,
                                     int64_t limit = std::numeric_limits<int64_t>::max());

// After a crash at any point, `path` holds either what it held before or all of `contents`.
absl::Status WriteFileAtomically(const Path& path, std::string_view contents);

absl::Status AppendToFile(const Path& path, std::string_view contents);
absl::StatusOr<Descriptor> OpenForAppending(const Path& path);
absl::Status MakeDirectories(const Path& path);
// Deletes a file, or a directory with all that is in it. It need not exist.
absl::Status RemoveAll(const Path& path);

// False also for a path that cannot be looked at.
bool Exists(const Path& path);

// Sorted. Empty if there is no such directory.
std::vector<Path> ListDirectory(const Path& path);

// Locks a directory until the result is destroyed or the process dies. FailedPrecondition if
// someone else still has it after `patience`.
absl::StatusOr<Descriptor> LockDirectory(const Path& path,
                                         absl::Duration patience = absl::ZeroDuration(),
                                         const std::stop_token& stop = {});
bool IsLocked(const Path& directory);

}  // namespace dreamweir
