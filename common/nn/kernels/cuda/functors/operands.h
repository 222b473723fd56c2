// The operands that the GPU kernels share.
//
// A kernel is a function object that is called once for each item of a launch. One that takes a
// `team` shares an item among the team's lanes, which are threads. A team offers lane() and
// lanes(), and the reductions Sum(x) and Max(x), which all lanes must call together. No kernel uses
// atomics, so that results do not depend on timing.
#pragma once

#include <c10/util/BFloat16.h>

#include <bit>
#include <cstdint>

#include "common/nn/kernels/elements.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DW_FOR_LANES(i, count) for (int64_t i = team.lane(); i < (count); i += team.lanes())
// This gives each lane the first columns of its packs.
#define DW_FOR_PACKS(i, count) \
  for (int64_t i = kPack * team.lane(); i < (count); i += kPack * team.lanes())
#define DW_FOR_EACH(j) for (int j = 0; j < kPack; ++j)
// NOLINTEND(bugprone-macro-parentheses)

namespace dreamweir::nn::gpu {

inline constexpr int64_t kPack = 8;

DW_INLINE inline int64_t CountPacks(int64_t width) { return (width + kPack - 1) / kPack; }

// Holds neighbouring values of one row, which a lane loads and stores together.
struct Pack {
  DW_INLINE float& operator[](int j) { return values[j]; }
  DW_INLINE float operator[](int j) const { return values[j]; }
  DW_INLINE Pack operator+(Pack other) const {
    DW_FOR_EACH(j) other[j] += values[j];
    return other;
  }

  float values[kPack] = {};
};

// Points to rows of float32 or bfloat16 values. Arithmetic is always in float32. Rows that point
// nowhere are an operand that is left out: they read as zeros, and ignore what is written.
struct Rows {
  DW_INLINE explicit operator bool() const { return data != nullptr; }

  DW_INLINE float At(int64_t row, int64_t i) const {
    if (data == nullptr) return 0;
    return bfloat16 ? static_cast<float>(static_cast<const c10::BFloat16*>(data)[row * stride + i])
                    : static_cast<const float*>(data)[row * stride + i];
  }
  DW_INLINE void Set(int64_t row, int64_t i, float value) const {
    if (data == nullptr) return;
    if (bfloat16) {
      static_cast<c10::BFloat16*>(data)[row * stride + i] = c10::BFloat16(value);
    } else {
      static_cast<float*>(data)[row * stride + i] = value;
    }
  }

  // These move a pack of which `count` values exist, and the others are 0. A whole and aligned pack
  // moves 16 bytes at a time.
  DW_INLINE Pack Load(int64_t row, int64_t i, int64_t count) const {
    Pack pack;
    const Wide* wide = WideAt(row, i, count);
    if (wide == nullptr) {
      DW_FOR_EACH(j) pack[j] = j < count ? At(row, i + j) : 0;
    } else if (bfloat16) {
      const Wide pairs = *wide;
      DW_FOR_EACH(j) {
        const uint32_t pair = pairs.words[j / 2];
        pack[j] = std::bit_cast<float>(j % 2 == 0 ? pair << 16 : pair & 0xffff0000);
      }
    } else {
      const Wide halves[] = {wide[0], wide[1]};
      DW_FOR_EACH(j) pack[j] = std::bit_cast<float>(halves[j / 4].words[j % 4]);
    }
    return pack;
  }
  DW_INLINE void Store(int64_t row, int64_t i, int64_t count, const Pack& pack) const {
    Wide* wide = WideAt(row, i, count);
    if (wide == nullptr) {
      DW_FOR_EACH(j) {
        if (j < count) Set(row, i + j, pack[j]);
      }
    } else if (bfloat16) {
      Wide pairs{};
      DW_FOR_EACH(j) pairs.words[j / 2] |= uint32_t{c10::BFloat16(pack[j]).x} << (j % 2 * 16);
      *wide = pairs;
    } else {
      Wide halves[2];
      DW_FOR_EACH(j) halves[j / 4].words[j % 4] = std::bit_cast<uint32_t>(pack[j]);
      wide[0] = halves[0];
      wide[1] = halves[1];
    }
  }

  void* data = nullptr;
  bool bfloat16 = false;
  int64_t stride = 0;  // With 0, all rows are the same.

 private:
  struct alignas(16) __attribute__((may_alias)) Wide {
    uint32_t words[4];
  };

  DW_INLINE Wide* WideAt(int64_t row, int64_t i, int64_t count) const {
    if (data == nullptr || count < kPack) return nullptr;
    char* start = static_cast<char*>(data) + (row * stride + i) * (bfloat16 ? 2 : 4);
    return reinterpret_cast<uintptr_t>(start) % 16 == 0 ? reinterpret_cast<Wide*>(start) : nullptr;
  }
};

// Says which rows of a recurrent state go on into a step, while the others start from zeros.
struct Keep {
  DW_INLINE bool operator()(int64_t row) const { return flags == nullptr || flags[row] != 0; }
  DW_INLINE Pack operator()(int64_t row, const Pack& pack) const {
    return (*this)(row) ? pack : Pack();
  }

  const float* flags = nullptr;  // Without them, all go on.
};

// Is where a step writes its result for the next one's product.
struct Carry {
  DW_INLINE void Store(int64_t row, int64_t i, int64_t count, const Pack& pack) const {
    if (rows) rows.Store(row, i, count, keep(row, pack));
  }

  Rows rows;
  Keep keep;
};

// Is the gradient of a step's result: the sum of two terms from this step, and of two from the next
// where that keeps the state.
struct StepGradient {
  DW_INLINE Pack Load(int64_t row, int64_t i, int64_t count) const {
    return own.Load(row, i, count) + more.Load(row, i, count) +
           keep(row, later.Load(row, i, count) + later_product.Load(row, i, count));
  }
  DW_INLINE float At(int64_t row, int64_t i) const {
    return own.At(row, i) + more.At(row, i) +
           (keep(row) ? later.At(row, i) + later_product.At(row, i) : 0);
  }

  Rows own, more, later, later_product;
  Keep keep;
};

// Returns the row of an image's pixel, given that of the image at half the size, which is `width`
// wide, and one of the four corners of its pixel there.
DW_INLINE inline int64_t FinePixel(int64_t coarse, int64_t corner, int64_t width) {
  return (coarse / width * 2 + corner / 2) * 2 * width + coarse % width * 2 + corner % 2;
}

// Runs two kernels of the same width in one launch, of `items` items each.
template <typename Kernel>
struct Both {
  template <typename Team>
  DW_INLINE void operator()(int64_t item, const Team& team) const {
    item < items ? first(item, team) : second(item - items, team);
  }

  Kernel first, second;
  int64_t items;
};

}  // namespace dreamweir::nn::gpu
