#pragma once

#include <array>
#include <cstdint>

#include "common/data/array.h"

namespace dreamweir::envs {

// Draws on a square image that starts white. x runs right and y up, both from -1 to 1.
class Canvas {
 public:
  using Colour = std::array<uint8_t, 3>;
  static constexpr Colour kBlack = {30, 30, 30}, kGrey = {190, 190, 190}, kRed = {210, 70, 60},
                          kBlue = {60, 110, 200}, kGold = {230, 180, 40};
  struct Point {
    double x, y;
  };

  Canvas();

  // Draws a line with round ends, 2 * `radius` thick.
  void Line(Point from, Point to, double radius, Colour colour);
  void Disc(Point centre, double radius, Colour colour) { Line(centre, centre, radius, colour); }

  Array Take() && { return std::move(pixels_); }

 private:
  Array pixels_;
};

}  // namespace dreamweir::envs
