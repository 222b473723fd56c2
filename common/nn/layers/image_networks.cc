#include "common/nn/layers/image_networks.h"

namespace dreamweir::nn {
namespace {

Layer DenseRelu(const Scope& scope, const Shape& grid, int64_t features) {
  return Layer::Hidden(scope.With(Activation::kRelu), c10::multiply_integers(grid), features, 0);
}

}  // namespace

NatureNetwork::NatureNetwork(const Scope& scope, Shape image) {
  constexpr struct {
    int64_t depth, kernel, stride;
  } kStages[] = {{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
  for (const auto& [depth, kernel, stride] : kStages) {
    const Scope own = scope.With(Activation::kRelu) / std::ssize(stages_);
    stages_.push_back({{own, image[2], depth, kernel}, Layer::Norm(own, depth, 0), stride});
    image = {(image[0] - kernel) / stride + 1, (image[1] - kernel) / stride + 1, depth};
  }
  output_ = DenseRelu(scope / std::ssize(stages_), image, kFeatures);
}

Tensor NatureNetwork::operator()(Tensor images) const {
  for (const auto& [convolution, activation, stride] : stages_)
    images = activation.Activate(convolution.Strided(images, 0, stride));
  return output_(images.flatten(1));
}

ImpalaNetwork::ImpalaNetwork(const Scope& scope, Shape image, const std::vector<int64_t>& depths) {
  constexpr int64_t kConvolutions = 5;
  for (const int64_t depth : depths) {
    const Scope stage = scope / std::ssize(stages_);
    std::vector<BiasedConvolution>& layers = stages_.emplace_back();
    for (int64_t i = 0; i < kConvolutions; ++i) {
      layers.push_back({{stage / i, i == 0 ? image[2] : depth, depth, 3},
                        (stage / i).Constant("bias", depth, 0)});
    }
    image = {(image[0] + 1) / 2, (image[1] + 1) / 2, depth};
  }
  output_ = DenseRelu(scope / "output", image, kFeatures);
}

Tensor ImpalaNetwork::operator()(Tensor images) const {
  for (const std::vector<BiasedConvolution>& layers : stages_) {
    images = ChannelsLast(torch::max_pool2d(ChannelsFirst(layers[0](images)), /*kernel_size=*/3,
                                            /*stride=*/2, /*padding=*/1));
    for (size_t i = 1; i < layers.size(); i += 2)
      images = images + layers[i + 1](layers[i](images.relu()).relu());
  }
  return output_(images.relu().flatten(1));
}

}  // namespace dreamweir::nn
