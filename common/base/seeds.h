// Derives the seeds of independent random streams from the experiment's one seed.
#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace dreamweir {

// Applies the SplitMix64 finalizer, in which each input bit affects every output bit.
constexpr uint64_t MixBits(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

constexpr uint64_t DeriveSeed(uint64_t seed, uint64_t index) {
  return MixBits(MixBits(seed) + (index + 1) * 0x9e3779b97f4a7c15);
}

constexpr uint64_t DeriveSeed(uint64_t seed, std::string_view purpose) {
  for (const char letter : purpose) seed = DeriveSeed(seed, static_cast<unsigned char>(letter));
  return seed;
}

// Derives a seed from several labels, as in DeriveSeed(seed, "actor", index, restarts). The result
// is the same on every machine and in every run.
template <typename First, typename Second, typename... Rest>
constexpr uint64_t DeriveSeed(uint64_t seed, const First& first, const Second& second,
                              const Rest&... rest) {
  return DeriveSeed(DeriveSeed(seed, first), second, rest...);
}

// Returns a fresh random number on every call, independent of the experiment's seed.
inline uint64_t UniqueId() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

}  // namespace dreamweir
