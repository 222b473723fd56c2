#include "common/video/picture.h"

#include <algorithm>

namespace dreamweir::video {

Array ToRgb(const Array& image) {
  constexpr uint8_t kColours[][3] = {{255, 80, 80},  {80, 255, 80},  {90, 130, 255},
                                     {255, 255, 80}, {255, 80, 255}, {80, 255, 255},
                                     {255, 160, 60}, {255, 255, 255}};
  const Shape& shape = image.type().shape;
  if (shape[2] == 3) return image;
  Array picture({DType::kUint8, {shape[0], shape[1], 3}});
  const auto from = image.values<uint8_t>();
  const auto to = picture.values<uint8_t>();
  for (int64_t i = 0; i < std::ssize(from); ++i) {
    for (int colour = 0; colour < 3; ++colour) {
      const int strength =
          shape[2] == 1 ? 255 : kColours[i % shape[2] % std::size(kColours)][colour];
      uint8_t& value = to[i / shape[2] * 3 + colour];
      value = std::max<int>(value, from[i] * strength / 255);
    }
  }
  return picture;
}

Array Enlarge(const Array& picture, int64_t height) {
  const Shape& shape = picture.type().shape;
  const int64_t factor = (height + shape[0] - 1) / shape[0];
  if (factor <= 1) return picture;
  Array large({DType::kUint8, {shape[0] * factor, shape[1] * factor, 3}});
  for (int64_t y = 0; y < large.rows(); ++y) {
    for (int64_t x = 0; x < shape[1] * factor; ++x)
      std::copy_n(&picture.row<char>(y / factor)[x / factor * 3], 3, &large.row<char>(y)[x * 3]);
  }
  return large;
}

Array SideBySide(const Array& left, const Array& right) {
  constexpr int64_t kBorder = 2;
  const int64_t width = left.type().shape[1];
  Array both({DType::kUint8, {left.rows() + 2 * kBorder, 2 * width + 3 * kBorder, 3}});
  for (int64_t y = 0; y < left.rows(); ++y) {
    const std::span<char> row = both.row<char>(kBorder + y);
    std::ranges::copy(left.row<char>(y), &row[3 * kBorder]);
    std::ranges::copy(right.row<char>(y), &row[3 * (2 * kBorder + width)]);
  }
  return both;
}

}  // namespace dreamweir::video
