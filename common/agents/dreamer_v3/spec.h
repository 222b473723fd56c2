#pragma once

#include "common/nn/encoder.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::dreamer_v3 {

using Spec = v1::DreamerV3Spec;

inline nn::EncoderOptions EncoderOptionsOf(const Spec& spec) {
  nn::EncoderOptions options{
      spec.width(), spec.layers().encoder(), {}, spec.conv_kernel(), spec.norm_eps()};
  for (const int64_t multiplier : spec.conv_multipliers())
    options.depths.push_back(multiplier * spec.conv_depth());
  return options;
}

}  // namespace dreamweir::agents::dreamer_v3
