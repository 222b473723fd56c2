#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/nn/layers/convolution.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// How an image stage halves the resolution.
enum class Halving {
  kPooled,    // A convolution that keeps the size, and the maximum of each 2x2 window.
  kStrided,   // A 4x4 convolution of stride 2, padded.
  kUnpadded,  // The same without padding, as in PlaNet.
};

enum class ImageNetwork {
  kStages,  // One convolution for each of the depths, and an activation.
  kDense,   // Images join the vectors.
  kNature,
  kImpala,
};

struct EncoderOptions {
  std::vector<int64_t> widths;  // Of the layers for vectors. With none, they are only squashed.
  std::vector<int64_t> depths;  // The channels after each image stage, which halves the resolution.
  int64_t kernel;
  double eps;
  Halving halving = Halving::kPooled;
  bool symlog = true;  // Of vectors.
  ImageNetwork image_network = ImageNetwork::kStages;
  std::optional<Activation> stage_activation;  // Else the scope's.
  bool categorical = false;  // Discrete observations are told apart from quantities.
};

// For unpadded stages, each of which doubles the channels.
EncoderOptions DoublingStages(int64_t first_depth, int stages);

// Takes pixels from 0 to 255, as bytes or floats, to new floats from 0 to 1.
inline Tensor ToUnitRange(const Tensor& pixels) {
  return pixels.is_floating_point() ? pixels / 255 : pixels.to(torch::kFloat32).div_(255);
}

// How observations reach the networks. Vectors are joined end to end. Images are joined along
// their channels, on a canvas that holds the largest and that every stage can halve.
struct ObservationLayout {
  struct Entry {
    std::string name;
    ArrayType type;
  };
  struct Vector : Entry {
    // Its column of `rows` as the networks see it, [T, B, elements]. Pixels are from 0 to 1.
    Tensor From(const Tensors& rows) const;

    bool symlog;
    bool is_image;
    // If it is categorical: as in Spaces::discrete.
    std::optional<std::vector<int64_t>> choices;
  };

  ObservationLayout(const EncoderOptions& options, const Spaces& spaces);

  // By name.
  std::vector<Vector> vectors;
  std::vector<Entry> images;
  int64_t vector_width = 0;
  int64_t image_height = 0, image_width = 0;    // The largest.
  int64_t height = 0, width = 0, channels = 0;  // Of the canvas.
  int64_t grid_height = 0, grid_width = 0;      // After the last stage.
  std::vector<int64_t> depths;                  // The channels after each stage.
  Halving halving;
};

class Encoder {
 public:
  Encoder(const Scope& scope, const EncoderOptions& options, const Spaces& spaces);

  // From the observation columns of `rows` to [T, B, size].
  Tensor operator()(const Tensors& rows) const;
  int64_t size() const { return size_; }

 private:
  struct Stage {
    Convolution convolution;
    Layer norm;
  };

  Tensor EncodeVectors(const Tensors& rows) const;
  Tensor EncodeImages(const Tensors& rows) const;

  ObservationLayout layout_;
  Mlp vectors_;
  // Images pass through one of these.
  std::vector<Stage> stages_;
  std::function<Tensor(Tensor)> image_network_;
  int64_t size_ = 0;
};

}  // namespace dreamweir::nn
