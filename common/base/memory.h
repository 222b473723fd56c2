#pragma once

#include <cstdint>
#include <string>

#include "common/base/files.h"

namespace dreamweir {

struct MemoryLimit {
  int64_t bytes;
  std::string owner;  // "this machine" or "this container"
};

// Returns the smallest of the machine's memory and the limits of this process's cgroup (v1 or v2)
// and its ancestors. /proc and /sys are looked up under `root`.
MemoryLimit FindMemoryLimit(const Path& root = "/");

// Returns the peak resident memory of a live process, or 0 if there is no such process.
int64_t PeakResidentBytes(int pid);

// Returns freed heap memory to the kernel if this process's resident size exceeds `bytes`.
void ReturnFreedMemoryAbove(int64_t bytes);

// Tells malloc to keep freed memory. By default it hands each large tensor back to the kernel,
// and the page faults of taking it again can cost 40% of an update.
void KeepFreedMemory();

// Calls KeepFreedMemory() and makes all threads share one heap, so that each can reuse what another
// has freed. With a heap per thread, a buffer that threads fill in turn would take several times
// its size. Call it before any thread starts.
void ShareOneHeap();

// Requests huge pages for the next `bytes` of the heap, without touching them. Call it after
// KeepFreedMemory() or ShareOneHeap().
void PreferHugePages(int64_t bytes);

// Copies `source` to memory that will not be read soon, without loading that memory into the CPU
// cache. Returns the end of the copy.
char* CopyPastCache(std::string_view source, char* target);

}  // namespace dreamweir
