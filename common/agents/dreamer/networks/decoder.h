#pragma once

#include <optional>
#include <vector>

#include "common/agents/dreamer/recipe.h"
#include "common/nn/layers/transposed_decoder.h"

namespace dreamweir::agents::dreamer {

// Decodes latents to an image canvas with values in [0, 1], by mirroring an encoder's pooled
// stages.
class ImageDecoder {
 public:
  ImageDecoder(const nn::Scope& scope, const Recipe& recipe, const nn::ObservationLayout& layout);

  // Maps `deter` and `stoch`, each [T, B, ...], to [T, B, height, width, channels].
  Tensor operator()(const Tensor& deter, const Tensor& stoch) const;

 private:
  int64_t grid_height_, grid_width_;
  nn::Layer from_deter_;
  nn::Mlp from_stoch_;
  nn::Layer grid_norm_;
  // These run from last to first. The one at index 0 is followed only by a bias.
  std::vector<nn::Convolution> convolutions_;
  std::vector<nn::Layer> norms_;
};

class Decoder {
 public:
  Decoder(const nn::Scope& scope, const Recipe& recipe, const Spaces& spaces);

  // Returns a reconstruction of each observation by name, [T, B, ...]. A vector is flat and in the
  // form that the encoder sees, or is logits if it is categorical. An image is on a scale of 0 to
  // 1.
  Tensors operator()(const Tensor& deter, const Tensor& stoch) const;

  // Converts reconstructions to expected observations: flat vectors with symlog undone and logits
  // as probabilities, and images clamped to [0, 1].
  Tensors Means(Tensors reconstructions) const;

  // Returns each reconstruction's loss, [T, B]. That is the cross-entropy if it is categorical, and
  // otherwise the summed squared error, halved if the recipe uses unit Gaussians.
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
