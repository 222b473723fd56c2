#pragma once

#include <optional>
#include <vector>

#include "common/agents/dreamer_v3/spec.h"

namespace dreamweir::agents::dreamer_v3 {

// From latents to a canvas of values in [0, 1].
class ImageDecoder {
 public:
  ImageDecoder(const nn::Scope& scope, const Spec& spec, const nn::ObservationLayout& layout);

  // [T, B, height, width, channels]
  Tensor operator()(const Tensor& deter, const Tensor& stoch) const;

 private:
  int64_t grid_height_, grid_width_;
  nn::Layer from_deter_;
  nn::Mlp from_stoch_;
  nn::Layer grid_norm_;
  // The first is the last to run, and has only a bias after it.
  std::vector<nn::Convolution> convolutions_;
  std::vector<nn::Layer> norms_;
};

class Decoder {
 public:
  Decoder(const nn::Scope& scope, const Spec& spec, const Spaces& spaces);

  // By observation name, [T, B, ...]: vectors flat and in symlog space, images in [0, 1].
  Tensors operator()(const Tensor& deter, const Tensor& stoch) const;

  // The summed squared error of each reconstruction, [T, B].
  Tensors Losses(const Tensors& reconstructions, const Tensors& rows) const;

 private:
  nn::ObservationLayout layout_;
  nn::Mlp trunk_;
  std::vector<nn::Layer> vector_outputs_;
  std::optional<ImageDecoder> images_;
};

}  // namespace dreamweir::agents::dreamer_v3
