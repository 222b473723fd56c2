// Frames for videos: bytes, [height, width, 3].
#pragma once

#include "common/data/array.h"

namespace dreamweir::video {

// From bytes shaped [height, width, channels]. One channel is grey, and three are left as they are.
// With any other number, each has a colour of its own.
Array ToRgb(const Array& image);

// Repeats each pixel, by the least whole factor that makes the height at least `height`.
Array Enlarge(const Array& picture, int64_t height);

// Two of one size, with black borders of 2 pixels: [height + 4, 2 width + 6, 3].
Array SideBySide(const Array& left, const Array& right);

}  // namespace dreamweir::video
