#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/nn/layers/convolution.h"
#include "common/nn/layers/layer.h"
#include "common/nn/layers/user_module.h"

namespace dreamweir::nn {

// Selects how a convolutional stage halves the resolution.
enum class Halving {
  kPooled,    // A convolution that keeps the size, then 2x2 max pooling.
  kStrided,   // A padded 4x4 convolution of stride 2.
  kUnpadded,  // An unpadded 4x4 convolution of stride 2, as in PlaNet.
};

enum class ImageNetwork {
  kStages,  // Each entry of `depths` adds a convolution and an activation.
  kDense,   // Images are flattened and treated as vectors.
  kNature,
  kImpala,
};

struct EncoderOptions {
  // Sizes the MLP for vectors. If it is empty, vectors are only preprocessed.
  std::vector<int64_t> widths;
  std::vector<int64_t> depths;  // Lists the channels after each stage, which halves the resolution.
  int64_t kernel;
  double eps;
  Halving halving = Halving::kPooled;
  bool symlog = true;  // Applies symlog to vector observations.
  ImageNetwork image_network = ImageNetwork::kStages;
  // Overrides the scope's activation in the image stages.
  std::optional<Activation> stage_activation;
  // Marks discrete observations as categorical, which exempts them from symlog.
  bool categorical = false;
};

// Returns options for `stages` unpadded stages, each of which doubles the channels.
EncoderOptions DoublingStages(int64_t first_depth, int stages);

// Maps pixels from 0 to 255, as bytes or floats, to a new float tensor from 0 to 1.
inline Tensor ToUnitRange(const Tensor& pixels) {
  return pixels.is_floating_point() ? pixels / 255 : pixels.to(torch::kFloat32).div_(255);
}

// Returns ToUnitRange(pixels) + offset. With `bfloat16`, the result may be rounded.
Tensor ScalePixels(const Tensor& pixels, float offset, bool bfloat16);

// Describes how observations are arranged for the networks. Vectors are concatenated. Images are
// concatenated along their channels on a canvas: a zero-padded image that holds the largest of them
// and that every stage can halve.
struct ObservationLayout {
  struct Entry {
    std::string name;
    ArrayType type;
  };
  struct Vector : Entry {
    // Returns this observation's column of `rows` as the networks see it, [T, B, elements]. Pixels
    // are scaled to [0, 1].
    Tensor From(const Tensors& rows) const;
    // Returns one element as the encoder's layers get it. `is_float` tells of its column's type.
    float Feature(float value, bool is_float) const {
      if (is_image) return is_float ? 2 * (value / 255) - 1 : value / 255;
      return symlog ? std::copysign(std::log1p(std::abs(value)), value) : value;
    }

    bool symlog;
    bool is_image;
    // A categorical observation has its entry of Spaces::discrete here.
    std::optional<std::vector<int64_t>> choices;
  };

  ObservationLayout(const EncoderOptions& options, const Spaces& spaces);

  // Both lists are sorted by name.
  std::vector<Vector> vectors;
  std::vector<Entry> images;
  int64_t vector_width = 0;
  int64_t image_height = 0, image_width = 0;    // The largest height and width of any image.
  int64_t height = 0, width = 0, channels = 0;  // The shape of the canvas.
  int64_t grid_height = 0, grid_width = 0;      // The size of the last stage's output.
  std::vector<int64_t> depths;                  // The channels after each stage.
  Halving halving;
};

class Encoder {
 public:
  // If `user` is not null, that module reads its observations, and the options are for any others.
  Encoder(const Scope& scope, const EncoderOptions& options, const Spaces& spaces,
          const UserEncoder* user = nullptr);

  // Encodes the observation columns of `rows` as features, [T, B, size()]. If `losses` is not
  // null, it gets the auxiliary losses of a user's module, which the trainer must add to its own.
  Tensor operator()(const Tensors& rows, Tensors* losses = nullptr) const;
  int64_t size() const { return size_; }
  // Without weights, the features are those of the layout's vectors, end to end.
  bool has_weights() const { return user_ || !vectors_.layers.empty() || !layout_.images.empty(); }
  bool is_users() const { return user_.has_value(); }
  const ObservationLayout& layout() const { return layout_; }

 private:
  struct Stage {
    Convolution convolution;
    Layer norm;
  };

  Tensor EncodeVectors(const Tensors& rows) const;
  Tensor EncodeImages(const Tensors& rows) const;

  std::optional<UserModule> user_;
  ObservationLayout layout_;
  bool bfloat16_;
  Mlp vectors_;
  // Images pass through either the stages or the image network.
  std::vector<Stage> stages_;
  std::function<Tensor(Tensor)> image_network_;
  int64_t size_;
};

}  // namespace dreamweir::nn
