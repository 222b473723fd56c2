#pragma once

#include "common/data/space.h"
#include "dreamweir/v1/encoder.pb.h"

namespace dreamweir {

// Holds the module that agent.NAME.encoder made, as it was exported.
struct UserEncoder {
  v1::EncoderGraph graph;
  // These are the weights that training starts from, under the graph's names. A process that is
  // given the agent's weights needs none of them.
  Arrays weights;
};

// Returns BlankRows(), with observations that the user's encoder can read, if there is one.
Arrays ExampleRows(const Spaces& spaces, int64_t count);

}  // namespace dreamweir
