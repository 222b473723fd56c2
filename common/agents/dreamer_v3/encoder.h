#pragma once

#include <string>
#include <vector>

#include "common/data/space.h"
#include "common/nn/convolution.h"
#include "common/nn/layer.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::agents::dreamer_v3 {

using Spec = v1::DreamerV3Spec;

// How observations reach the networks. Vectors are joined end to end. Images are joined along
// their channels, on a canvas that holds the largest and that every stage can halve.
struct ObservationLayout {
  struct Entry {
    std::string name;
    ArrayType type;
  };

  ObservationLayout(const Spec& spec, const Spaces& spaces);

  std::vector<Entry> vectors, images;  // By name.
  int64_t vector_width = 0;
  int64_t height = 0, width = 0, channels = 0;  // Of the canvas.
  int64_t grid_height = 0, grid_width = 0;      // After the last stage.
  std::vector<int64_t> depths;                  // The channels after each stage.
};

// A vector observation of `rows` as floats, [T, B, elements].
Tensor FlatObservation(const Tensors& rows, const ObservationLayout::Entry& entry);

class Encoder {
 public:
  Encoder(const nn::Scope& scope, const Spec& spec, const Spaces& spaces);

  // From the observation columns of `rows` to [T, B, size].
  Tensor operator()(const Tensors& rows) const;
  int64_t size() const { return size_; }

 private:
  struct Stage {
    nn::Convolution convolution;
    nn::Layer norm;
  };

  Tensor EncodeVectors(const Tensors& rows) const;
  Tensor EncodeImages(const Tensors& rows) const;

  ObservationLayout layout_;
  nn::Mlp vectors_;
  std::vector<Stage> stages_;
  int64_t size_ = 0;
};

}  // namespace dreamweir::agents::dreamer_v3
