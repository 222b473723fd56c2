#pragma once

#include <crc32c/crc32c.h>

#include <cstdint>
#include <string_view>

namespace dreamweir {

// Returns the CRC-32C of `bytes`, continuing from `before`, the checksum of the preceding data.
inline uint32_t Checksum(std::string_view bytes, uint32_t before = 0) {
  return crc32c::Extend(before, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace dreamweir
