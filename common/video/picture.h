// Prepares video frames. A picture is a uint8 array shaped [height, width, 3].
#pragma once

#include "common/data/array.h"

namespace dreamweir::video {

// Converts a uint8 image, [height, width, channels], to a picture. One channel becomes grey, and
// three are left as they are. With any other number, the channels cycle through eight colours.
Array ToRgb(const Array& image);

// Scales a picture up by repeating pixels, by the smallest whole factor that makes it at least
// `height` high.
Array Enlarge(const Array& picture, int64_t height);

// Joins two pictures of the same size, with black borders of 2 pixels. The result is shaped [height
// + 4, 2 * width + 6, 3].
Array SideBySide(const Array& left, const Array& right);

}  // namespace dreamweir::video
