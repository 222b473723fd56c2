// Preloaded, it makes LibTorch claim to be version 2.99.
#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" uint64_t aoti_torch_abi_version() { return uint64_t{2} << 56 | uint64_t{99} << 48; }
