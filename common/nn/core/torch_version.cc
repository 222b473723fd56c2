// Ends a program that has been given another LibTorch than it was compiled for. Their classes are
// laid out differently, so it would otherwise corrupt its memory.
#include <dlfcn.h>
#include <torch/version.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>

#include "common/base/process.h"

namespace dreamweir::nn {
namespace {

// It runs before the program's own static initializers, some of which call LibTorch.
[[gnu::constructor(101)]] void RefuseAnotherTorch() {
  // This has the major version in its highest byte, and the minor one in the next.
  const auto ask = reinterpret_cast<uint64_t (*)()>(dlsym(RTLD_DEFAULT, "aoti_torch_abi_version"));
  const uint64_t loaded = ask == nullptr ? 0 : ask();
  const int major = static_cast<int>(loaded >> 56), minor = static_cast<int>(loaded >> 48 & 0xff);
  if (major == TORCH_VERSION_MAJOR && minor == TORCH_VERSION_MINOR) return;
  std::fprintf(stderr, "error: this build of Dreamweir needs torch %d.%d, but was started with ",
               TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR);
  ask == nullptr ? std::fputs("one before 2.9\n", stderr)
                 : std::fprintf(stderr, "%d.%d\n", major, minor);
  _exit(kExitBadInput);
}

}  // namespace
}  // namespace dreamweir::nn
