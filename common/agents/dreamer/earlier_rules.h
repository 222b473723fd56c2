#pragma once

#include "common/agents/rules.h"

namespace dreamweir::agents::dreamer::earlier {

// Estimates an encoder and a decoder of images, with unpadded convolutions.
config::Footprint AutoencoderFootprint(const Spaces& spaces, double depth, int stages);

}  // namespace dreamweir::agents::dreamer::earlier
