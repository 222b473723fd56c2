// libFuzzer's entry, for the reader that DREAMWEIR_READER names.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/readers.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  static const auto read = dreamweir::test::Readers().at(std::getenv("DREAMWEIR_READER"));
  read({reinterpret_cast<const char*>(data), size});
  return 0;
}
