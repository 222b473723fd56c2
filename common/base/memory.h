#pragma once

#include <cstdint>
#include <string>

#include "common/base/files.h"

namespace dreamweir {

struct MemoryLimit {
  int64_t bytes;
  std::string owner;  // "this machine" or "this container"
};

// The least of the machine's memory and the limits of this process's control group and its
// ancestors, in version 1 or 2. `root` stands for /.
MemoryLimit FindMemoryLimit(const Path& root = "/");

// The most memory that a live process has had so far; 0 if there is none.
int64_t PeakResidentBytes(int pid);

// Hands freed memory back to the kernel, if this process holds more than `bytes`.
void ReturnFreedMemoryAbove(int64_t bytes);

// Tells malloc to keep freed memory. By default it hands each large tensor back to the kernel,
// and the page faults of taking it again can cost 40% of an update.
void KeepFreedMemory();

// Also lets any thread reuse what another has freed. With a heap for each thread, a buffer that is
// filled by one thread after another would take several times its size. Call it before any starts.
void ShareOneHeap();

// After either of those: asks for huge pages behind the heap's next `bytes`, without touching them.
void PreferHugePages(int64_t bytes);

// Copies to memory that will not be read soon, without fetching it into the cache first. Returns
// the end of the copy.
char* CopyPastCache(std::string_view source, char* target);

}  // namespace dreamweir
