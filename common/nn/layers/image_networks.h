// The image networks behind published Atari scores. Each maps [count, height, width, channels],
// with values from 0 to 1, to [count, kFeatures].
#pragma once

#include <vector>

#include "common/nn/layers/convolution.h"
#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// Implements the Nature DQN network: three unpadded convolutions and a dense layer, with ReLU.
class NatureNetwork {
 public:
  static constexpr int64_t kFeatures = 512;

  // Each side of `image` must have at least 36 pixels.
  NatureNetwork(const Scope& scope, Shape image);
  Tensor operator()(Tensor images) const;

 private:
  struct Stage {
    Convolution convolution;
    Layer activation;
    int64_t stride;
  };

  std::vector<Stage> stages_;
  Layer output_;
};

// Implements IMPALA's ResNet. Each entry of `depths` adds a convolution, a 3x3 max-pool of stride 2
// and two residual blocks. A dense layer with ReLU follows.
class ImpalaNetwork {
 public:
  static constexpr int64_t kFeatures = 256;

  ImpalaNetwork(const Scope& scope, Shape image, const std::vector<int64_t>& depths);
  Tensor operator()(Tensor images) const;

 private:
  // Applies a 3x3 convolution with a bias, padded to keep the size.
  struct BiasedConvolution {
    Tensor operator()(const Tensor& x) const { return convolution.Strided(x, 1, 1) + bias; }

    Convolution convolution;
    Tensor bias;
  };

  // In each stage, the first convolution precedes the pooling, and each further pair is a residual
  // block.
  std::vector<std::vector<BiasedConvolution>> stages_;
  Layer output_;
};

}  // namespace dreamweir::nn
