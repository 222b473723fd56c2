// A library for LD_PRELOAD that spoils one step in the writing of a checkpoint. The file that
// DREAMWEIR_TEST_FAULT names says which and how, such as "rename kill" or "write full"; it is
// removed when the fault strikes.
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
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
