#include "common/base/memory.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace dreamweir {
namespace {

int64_t BytesInStatus(const std::string& process, std::string_view label) {
  const std::string status = ReadFile("/proc/" + process + "/status").value_or("");
  const size_t at = status.find(label);
  return at == std::string::npos ? 0 : 1024 * std::strtoll(&status[at + label.size()], nullptr, 10);
}

}  // namespace

MemoryLimit FindMemoryLimit(const Path& root) {
  MemoryLimit limit{sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE), "this machine"};
  const std::string groups = ReadFile(root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : absl::StrSplit(groups, '\n')) {
    // NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "memory")) continue;
    const char* file = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    // In a container, the mount's root is often the group itself.
    for (Path group = Path(fields[2]).relative_path();; group = group.parent_path()) {
      const auto text = ReadFile(root / "sys/fs/cgroup" / fields[1] / group / file);
      if (int64_t bytes = 0; text.ok() && absl::SimpleAtoi(*text, &bytes) && bytes < limit.bytes)
        limit = {bytes, "this container"};
      if (group.empty()) break;
    }
  }
  return limit;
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
