#include "common/nn/kernels/dispatch.h"

#include <atomic>

namespace dreamweir::nn::fused {
namespace {

std::atomic<Path>& Current() {
  static std::atomic<Path> path = BestPath();
  return path;
}

}  // namespace

Path BestPath() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Path::kPortable;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return avx512 ? Path::kAvx512 : Path::kAvx2;
#else
  return Path::kPortable;
#endif
}

Path CurrentPath() { return Current().load(std::memory_order_relaxed); }

bool HasBfloat16Products() {
#ifdef __x86_64__
  return CurrentPath() == Path::kAvx512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

std::string_view PathName(Path path) {
  constexpr std::string_view kNames[] = {"plain", "gpu-on-host", "portable", "avx2", "avx512"};
  return kNames[static_cast<int>(path)];
}

void SetPath(Path path) {
  TORCH_CHECK(path <= BestPath(), "this processor has no ", PathName(path));
  Current() = path;
}

}  // namespace dreamweir::nn::fused
