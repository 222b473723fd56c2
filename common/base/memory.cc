#include "common/base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "common/base/cgroup.h"

namespace dreamweir {
namespace {

int64_t BytesInStatus(const std::string& process, std::string_view label) {
  const std::string status = ReadFile("/proc/" + process + "/status").value_or("");
  const size_t at = status.find(label);
  return at == std::string::npos ? 0 : 1024 * std::strtoll(&status[at + label.size()], nullptr, 10);
}

}  // namespace

MemoryLimit FindMemoryLimit(const Path& root) {
  const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  const int64_t bytes = std::min(physical, CgroupMemoryLimit(root).value_or(physical));
  return {bytes, bytes < physical ? "this container" : "this machine"};
}

int64_t PeakResidentBytes(int pid) { return BytesInStatus(std::to_string(pid), "VmHWM:"); }

void ReturnFreedMemoryAbove(int64_t bytes) {
  if (BytesInStatus("self", "VmRSS:") > bytes) malloc_trim(0);
}

void KeepFreedMemory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void ShareOneHeap() {
  KeepFreedMemory();
  mallopt(M_ARENA_MAX, 1);
}

void PreferHugePages(int64_t bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, sysconf(_SC_PAGE_SIZE), bytes) != 0) return;
  madvise(block, bytes, MADV_HUGEPAGE);  // Only a hint, which outlasts the block.
  std::free(block);
}

char* CopyPastCache(std::string_view source, char* target) {
#ifdef __SSE2__
  constexpr size_t kLine = 64;
  if (source.size() >= 64 * kLine) {
    const size_t head = -reinterpret_cast<uintptr_t>(target) % kLine;
    target = std::copy_n(source.begin(), head, target);
    for (source.remove_prefix(head); source.size() >= kLine; source.remove_prefix(kLine)) {
      for (size_t i = 0; i < kLine; i += sizeof(__m128i), target += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(target),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(&source[i])));
      }
    }
    _mm_sfence();
  }
#endif
  return std::ranges::copy(source, target).out;
}

}  // namespace dreamweir
