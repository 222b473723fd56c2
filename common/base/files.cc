#include "common/base/files.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <span>

#include "common/base/pinned_directory.h"
#include "common/base/status.h"
#include "common/base/waiting.h"

namespace dreamweir {
namespace {

absl::StatusOr<Descriptor> Open(const Path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (file.number() < 0) return LastError("open", path);
  return file;
}

absl::Status WriteAndRename(const Path& temporary, const Path& path, std::string_view contents) {
  DW_ASSIGN_OR_RETURN(const Descriptor file, Open(temporary, O_WRONLY | O_CREAT | O_TRUNC));
  DW_RETURN_IF_ERROR(WriteAll(file, path, {contents}));
  if (fsync(file.number()) != 0) return LastError("write", path);
  if (std::rename(temporary.c_str(), path.c_str()) != 0) return LastError("replace", path);
  return SyncDirectory(std::filesystem::absolute(path).parent_path());
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

TemporaryDirectory::TemporaryDirectory() {
  std::string name =
      std::filesystem::canonical(std::filesystem::temp_directory_path()) / "dreamweir-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::runtime_error(std::string(LastError("make", name).message()));
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

absl::Status LastError(std::string_view action, const Path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error,
                             absl::StrCat("cannot ", action, " ", WithRealPaths(path.string())));
}

absl::Status WriteAll(const Descriptor& file, const Path& path,
                      std::vector<std::string_view> pieces) {
  for (std::span left(pieces); !left.empty();) {
    std::vector<iovec> vectors(std::min<size_t>(left.size(), IOV_MAX));
    for (size_t i = 0; i < vectors.size(); ++i)
      vectors[i] = {const_cast<char*>(left[i].data()), left[i].size()};
    const ssize_t result = writev(file.number(), vectors.data(), static_cast<int>(vectors.size()));
    if (result < 0 && errno != EINTR) return LastError("write", path);
    size_t written = std::max<ssize_t>(result, 0);
    for (; !left.empty() && left[0].size() <= written; left = left.subspan(1))
      written -= left[0].size();
    if (!left.empty()) left[0].remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status SyncDirectory(const Path& path) {
  DW_ASSIGN_OR_RETURN(const Descriptor directory, Open(path, O_RDONLY));
  // Some file systems cannot sync a directory.
  if (fsync(directory.number()) != 0 && errno != EINVAL && errno != ENOTSUP)
    return LastError("sync", path);
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(const Path& path, int64_t offset, int64_t limit) {
  DW_ASSIGN_OR_RETURN(const Descriptor file, Open(path, O_RDONLY));
  if (offset > 0 && lseek(file.number(), offset, SEEK_SET) < 0) return LastError("read", path);
  std::string contents;
  char buffer[1 << 16];
  while (std::ssize(contents) < limit) {
    const int64_t wanted = std::min(std::ssize(buffer), limit - std::ssize(contents));
    const ssize_t count = read(file.number(), buffer, wanted);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return LastError("read", path);
    contents.append(buffer, std::max<ssize_t>(count, 0));
  }
  return contents;
}

absl::Status WriteFileAtomically(const Path& path, std::string_view contents) {
  const Path temporary = path.string() + ".partial";
  absl::Status status = WriteAndRename(temporary, path, contents);
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

absl::StatusOr<Descriptor> OpenForAppending(const Path& path) {
  return Open(path, O_WRONLY | O_CREAT | O_APPEND);
}

absl::Status AppendToFile(const Path& path, std::string_view contents) {
  DW_ASSIGN_OR_RETURN(const Descriptor file, OpenForAppending(path));
  return WriteAll(file, path, {contents});
}

absl::Status MakeDirectories(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return absl::OkStatus();
  return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot create ", path.string()));
}

absl::Status RemoveAll(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return absl::ErrnoToStatus(error.value(), "cannot delete " + path.string());
}

bool Exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::vector<Path> ListDirectory(const Path& path) {
  std::error_code ignored;
  std::vector<Path> entries(std::filesystem::directory_iterator(path, ignored), {});
  std::ranges::sort(entries);
  return entries;
}

absl::StatusOr<Descriptor> LockDirectory(const Path& path, absl::Duration patience,
                                         const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(Descriptor file, Open(path / ".lock", O_RDWR | O_CREAT));
  struct flock whole{.l_type = F_WRLCK};
  for (const absl::Time deadline = SteadyNow() + patience;
       fcntl(file.number(), F_OFD_SETLK, &whole) != 0;) {
    if (errno != EAGAIN && errno != EACCES) return LastError("lock", path);
    if (SteadyNow() >= deadline) {
      return absl::FailedPreconditionError(
          absl::StrCat(path.string(), " is in use by another Dreamweir process"));
    }
    if (!SleepFor(absl::Milliseconds(100), stop)) return absl::CancelledError("interrupted");
  }
  return file;
}

bool IsLocked(const Path& directory) {
  const absl::StatusOr<Descriptor> file = Open(directory / ".lock", O_RDONLY);
  struct flock whole{.l_type = F_WRLCK};
  return file.ok() && fcntl(file->number(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

}  // namespace dreamweir
