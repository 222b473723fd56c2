// Abseil comes without ThreadSanitizer's instrumentation, which so cannot see its locks. The linker
// sends the project's calls through these.
#include <absl/synchronization/mutex.h>
#include <sanitizer/tsan_interface.h>

#include <chrono>
#include <thread>

using absl::synchronization_internal::KernelTimeout;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void RealLock(void* mutex) __asm__("__real_" DREAMWEIR_LOCK);
void RealUnlock(void* mutex) __asm__("__real_" DREAMWEIR_UNLOCK);
void RealRelease(void** holder) __asm__("__real_" DREAMWEIR_RELEASE);
void Release(void** holder) __asm__("__wrap_" DREAMWEIR_RELEASE);
void Lock(void* mutex) __asm__("__wrap_" DREAMWEIR_LOCK);
void Unlock(void* mutex) __asm__("__wrap_" DREAMWEIR_UNLOCK);
bool Await(void* mutex, const absl::Condition& condition,
           KernelTimeout timeout) __asm__("__wrap_" DREAMWEIR_AWAIT);
bool LockWhen(void* mutex, const absl::Condition& condition, KernelTimeout timeout,
              bool write) __asm__("__wrap_" DREAMWEIR_LOCK_WHEN);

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

// Abseil would test a condition on another thread, out of the sanitizer's sight, so this polls.
bool Await(void* mutex, const absl::Condition& condition, KernelTimeout timeout) {
  while (!condition.Eval()) {
    if (timeout.ToChronoDuration().count() <= 0) return false;
    Unlock(mutex);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    Lock(mutex);
  }
  return true;
}

bool LockWhen(void* mutex, const absl::Condition& condition, KernelTimeout timeout,
              bool /*write*/) {
  Lock(mutex);
  return Await(mutex, condition, timeout);
}
}
// NOLINTEND(readability-identifier-naming)

// The header calls this only under ThreadSanitizer, so the library lacks it.
void absl::Mutex::Dtor() {}
