#include "common/nn/kernels/cpu/images/image_kernels.h"

#include <absl/container/inlined_vector.h>

#include <cmath>

#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// A row for each pixel.
absl::InlinedVector<Matrix, 2> AsMatrices(ImageEngine::Parts x) {
  absl::InlinedVector<Matrix, 2> parts;
  for (const Tensor& part : x) parts.push_back(AsMatrix(part));
  return parts;
}

}  // namespace

void FoldInMoments(ImageEngine::Parts x, Matrix affine, float* scratch) {
  const auto parts = AsMatrices(x);
  const int64_t height = x[0].size(1);
  const int64_t width = x[0].size(2);
  const int64_t channels = affine.columns / 2;
  const Matrix moments{scratch, affine.rows * height, 2 * channels, 2 * channels};
  ForRows(moments.rows, width * channels, [&](int64_t row) DW_INLINE {
    float* sums = moments[row];
    std::fill_n(sums, moments.columns, 0);
    for (const Matrix part : parts) {
      float* squares = sums + channels;
      int64_t column = 0;
      for (; column + 4 <= width; column += 4) {
        const float* a = part[row * width + column];
        const int64_t step = part.stride;
        ForLanes(0, part.columns, [&](int64_t i) DW_INLINE {
          const float p = a[i], q = a[i + step], r = a[i + 2 * step], s = a[i + 3 * step];
          sums[i] += (p + q) + (r + s);
          squares[i] += (p * p + q * q) + (r * r + s * s);
        });
      }
      for (; column < width; ++column) {
        const float* a = part[row * width + column];
        ForLanes(0, part.columns, [&](int64_t i) DW_INLINE {
          sums[i] += a[i];
          squares[i] += a[i] * a[i];
        });
      }
      sums += part.columns;
    }
  });

  const int64_t groups = GroupNorm::Groups(channels);
  const int64_t size = channels / groups;
  ForRowsInOrder(0, affine.rows * groups, [&](int64_t index) DW_INLINE {
    const int64_t image = index / groups;
    const int64_t first = index % groups * size;
    double sum = 0;
    double squares = 0;
    for (int64_t y = 0; y < height; ++y) {
      const float* row = moments[image * height + y] + first;
      ForLanes(0, size, [&](int64_t i) DW_INLINE {
        sum += row[i];
        squares += row[channels + i];
      });
    }
    const auto count = static_cast<double>(height * width * size);
    const auto mean = static_cast<float>(sum / count);
    const auto inverse = static_cast<float>(
        1 /
        std::sqrt(std::max(0.0, squares / count - sum * sum / count / count) + GroupNorm::kEps));
    float* scale = affine[image] + first;
    ForLanes(0, size, [&](int64_t i) DW_INLINE {
      scale[i] *= inverse;
      scale[channels + i] -= mean * scale[i];
    });
  });
}

void Pad(ImageEngine::Parts x, Matrix affine, int64_t factor, const PaddedImages& padded) {
  const auto parts = AsMatrices(x);
  const int64_t rows = PaddedImages::Side(padded.height);
  const int64_t depth = PaddedImages::Depth(padded.channels);
  const int64_t length = PaddedImages::Side(padded.width) * depth;
  const int64_t width = padded.width;
  const int64_t shift = factor == 2 ? 1 : 0;
  ForRows(padded.count * rows, length, [&](int64_t row) DW_INLINE {
    const int64_t image = row / rows;
    const int64_t y = row % rows - 1;
    float* const begin = padded.At(image, y, -1);
    const bool is_border = y < 0 || y >= padded.height;
    if (is_border || depth > padded.channels) std::fill_n(begin, length, 0);
    if (is_border) return;
    std::fill_n(begin, depth, 0);
    std::fill(begin + (1 + width) * depth, begin + length, 0);
    const int64_t source = ((image * padded.height + y) >> shift) * (width >> shift);
    for (int64_t first = 0; const Matrix part : parts) {
      for (int64_t column = 0; column < width; ++column) {
        const float* from = part[source + (column >> shift)];
        float* to = begin + (1 + column) * depth + first;
        if (affine.data == nullptr) {
          std::copy_n(from, part.columns, to);
          continue;
        }
        const float* scales = affine[image] + first;
        const float* shifts = scales + padded.channels;
        ForLanes(0, part.columns, [&](int64_t i) DW_INLINE {
          const float normed = from[i] * scales[i] + shifts[i];
          to[i] = normed / (1.0f + Exp(-normed));
        });
      }
      first += part.columns;
    }
  });
}

void ApplyAffine(const Tensor& x, Matrix affine, Matrix out) {
  const Matrix pixels = AsMatrix(x);
  const int64_t each = pixels.rows / affine.rows;
  ForRows(pixels.rows, pixels.columns, [=](int64_t row) DW_INLINE {
    const float* scales = affine[row / each];
    ForLanes(0, pixels.columns, [&](int64_t i) DW_INLINE {
      out[row][i] = pixels[row][i] * scales[i] + scales[pixels.columns + i];
    });
  });
}

void GatherEvenPatches(const PaddedImages& padded, Matrix out) {
  const int64_t height = (padded.height + 1) / 2;
  const int64_t width = (padded.width + 1) / 2;
  const int64_t third = out.columns / 3;
  ForRows(out.rows, out.columns, [&](int64_t row) DW_INLINE {
    for (int64_t y = 0; y < 3; ++y) {
      std::copy_n(
          padded.At(row / (height * width), row / width % height * 2 + y - 1, row % width * 2 - 1),
          third, out[row] + y * third);
    }
  });
}

void MixPixels(Matrix qkv, int64_t count, int64_t heads, Matrix out, float* scratch) {
  const int64_t pixels = qkv.rows / count;
  const int64_t size = out.columns / heads;
  const float scale = 1 / std::sqrt(static_cast<float>(size));
  ForRows(count * heads, 4 * pixels * pixels, [=](int64_t index) DW_INLINE {
    const Matrix own = qkv.Rows(index / heads * pixels, pixels);
    const int64_t first = index % heads * size;
    // Transposed, so that every loop below runs along the pixels.
    const Matrix keys{scratch + index * 3 * size * pixels, size, pixels, pixels};
    const Matrix values = keys.Rows(size, size);
    float* const weights = values[size];
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t d = 0; d < size; ++d) {
        keys[d][pixel] = own[pixel][out.columns + first + d];
        values[d][pixel] = own[pixel][2 * out.columns + first + d];
      }
    }
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      std::fill_n(weights, pixels, 0);
      for (int64_t d = 0; d < size; ++d) {
        const float query = own[pixel][first + d] * scale;
        ForLanes(0, pixels, [&](int64_t i) DW_INLINE { weights[i] += query * keys[d][i]; });
      }
      const float most = Maximum(weights, pixels);
      float total = 0;
      ForLanes(0, pixels, [&](int64_t i) DW_INLINE {
        Accumulate(total, weights[i] = Exp(weights[i] - most));
      });
      for (int64_t d = 0; d < size; ++d) {
        float sum = 0;
        ForLanes(0, pixels,
                 [&](int64_t i) DW_INLINE { Accumulate(sum, weights[i] * values[d][i]); });
        out[index / heads * pixels + pixel][first + d] = sum / total;
      }
    }
  });
}

}  // namespace dreamweir::nn::fused
