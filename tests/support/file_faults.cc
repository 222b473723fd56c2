// A library for LD_PRELOAD that spoils one step in the writing of a checkpoint. The file that
// DREAMWEIR_TEST_FAULT names says which and how, such as "rename kill" or "write full"; it is
// removed when the fault strikes. While the file that DREAMWEIR_TEST_FULL names exists, the disk of
// the coordinator's database is full. With DREAMWEIR_TEST_CLOCK, the wall clock is read as 40
// seconds ahead of the kernel's, which to any wait is as if it had just been set back by that.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

std::string PathOf(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

// If it returns true, the call must fail.
bool Strikes(const std::string& step, const std::string& path) {
  const char* order = std::getenv("DREAMWEIR_TEST_FAULT");  // NOLINT(concurrency-mt-unsafe)
  if (order == nullptr || path.find("/checkpoints/update-") == std::string::npos) return false;
  std::string wanted;
  std::string fault;
  std::ifstream(order) >> wanted >> fault;
  if (wanted != step || unlink(order) != 0) return false;
  if (fault == "kill") raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

template <typename Function>
Function* Real(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

ssize_t writev(int descriptor, const iovec* pieces, int count) {
  const std::string path = PathOf(descriptor);
  if (Strikes("open", path)) return -1;
  // A checkpoint goes out in halves, so that a fault can leave one of them.
  if (path.ends_with(".safetensors.partial")) {
    if (lseek(descriptor, 0, SEEK_CUR) == 0)
      return write(descriptor, pieces->iov_base, pieces->iov_len / 2);
    if (Strikes("write", path)) return -1;
  }
  return Real(writev, "writev")(descriptor, pieces, count);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t count, off64_t offset) {
  const char* flag = std::getenv("DREAMWEIR_TEST_FULL");  // NOLINT(concurrency-mt-unsafe)
  if (flag == nullptr || access(flag, F_OK) != 0 ||
      PathOf(descriptor).find("coordinator.sqlite") == std::string::npos)
    return Real(pwrite64, "pwrite64")(descriptor, bytes, count, offset);
  errno = ENOSPC;
  return -1;
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  return pwrite64(descriptor, bytes, count, offset);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (clock == CLOCK_REALTIME && std::getenv("DREAMWEIR_TEST_CLOCK") != nullptr) time->tv_sec += 40;
  return result;
}

int fsync(int descriptor) {
  return Strikes("sync", PathOf(descriptor)) ? -1 : Real(fsync, "fsync")(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  return Strikes("rename", to) ? -1 : Real(rename, "rename")(from, to);
}

int remove(const char* path) noexcept {
  return Strikes("prune", path) ? -1 : Real(remove, "remove")(path);
}
}
// NOLINTEND(readability-identifier-naming)
