#include "common/envs/builtin/canvas.h"

#include <algorithm>
#include <cmath>

namespace dreamweir::envs {
namespace {

constexpr int kSide = 160;

}  // namespace

Canvas::Canvas() : pixels_({DType::kUint8, {kSide, kSide, 3}}) {
  std::ranges::fill(pixels_.values<uint8_t>(), 255);
}

void Canvas::Line(Point from, Point to, double radius, Colour colour) {
  const auto pixel = [](double at) {
    return static_cast<int>(std::clamp((at + 1) * kSide / 2, 0.0, kSide - 1.0));
  };
  const double dx = to.x - from.x;
  const double dy = to.y - from.y;
  for (int row = pixel(std::min(from.y, to.y) - radius);
       row <= pixel(std::max(from.y, to.y) + radius); ++row) {
    for (int at = pixel(std::min(from.x, to.x) - radius);
         at <= pixel(std::max(from.x, to.x) + radius); ++at) {
      const double x = (2.0 * at + 1) / kSide - 1 - from.x;
      const double y = (2.0 * row + 1) / kSide - 1 - from.y;
      const double along = std::clamp((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0, 1.0);
      if (std::hypot(x - along * dx, y - along * dy) <= radius)
        pixels_.row<Colour>(kSide - 1 - row)[at] = colour;
    }
  }
}

}  // namespace dreamweir::envs
