// Abseil comes without ThreadSanitizer's instrumentation, which so cannot see its locks. The linker
// sends the project's calls through these.
#include <absl/synchronization/mutex.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void RealLock(void* mutex) __asm__("__real_" DREAMWEIR_LOCK);
void RealUnlock(void* mutex) __asm__("__real_" DREAMWEIR_UNLOCK);
void RealRelease(void** holder) __asm__("__real_" DREAMWEIR_RELEASE);
void Release(void** holder) __asm__("__wrap_" DREAMWEIR_RELEASE);
void Lock(void* mutex) __asm__("__wrap_" DREAMWEIR_LOCK);
void Unlock(void* mutex) __asm__("__wrap_" DREAMWEIR_UNLOCK);

void Lock(void* mutex) {
  RealLock(mutex);
  __tsan_acquire(mutex);
}

void Unlock(void* mutex) {
  __tsan_release(mutex);
  RealUnlock(mutex);
}

// Of a ReleasableMutexLock, whose only member points to its mutex.
void Release(void** holder) {
  __tsan_release(*holder);
  RealRelease(holder);
}
}
// NOLINTEND(readability-identifier-naming)

// The header calls this only under ThreadSanitizer, so the library lacks it.
void absl::Mutex::Dtor() {}
