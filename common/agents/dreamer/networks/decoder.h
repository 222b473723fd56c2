#pragma once

#include <optional>
#include <vector>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/layers/transposed_decoder.h"

namespace dreamweir::agents::dreamer {

// From latents to a canvas of values in [0, 1], back through an encoder's pooled stages.
class ImageDecoder {
 public:
  ImageDecoder(const nn::Scope& scope, const Recipe& recipe, const nn::ObservationLayout& layout);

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
  Decoder(const nn::Scope& scope, const Recipe& recipe, const Spaces& spaces);

  // By observation name, [T, B, ...]: vectors flat, as the encoder sees them or as logits if they
  // are categorical, and images on a scale of 0 to 1.
  Tensors operator()(const Tensor& deter, const Tensor& stoch) const;

  // The observations that reconstructions expect: vectors flat, and images from 0 to 1.
  Tensors Means(Tensors reconstructions) const;

  // For each reconstruction, [T, B]: the summed squared error or its unit Gaussian's loss, or the
  // cross-entropy if it is categorical.
  Tensors Losses(const Tensors& reconstructions, const Tensors& rows) const;

 private:
  nn::ObservationLayout layout_;
  nn::Mlp trunk_;
  std::vector<nn::Layer> vector_outputs_;
  bool unit_gaussians_;
  std::optional<ImageDecoder> enlarging_;
  std::optional<nn::TransposedDecoder> transposed_;
};

}  // namespace dreamweir::agents::dreamer
