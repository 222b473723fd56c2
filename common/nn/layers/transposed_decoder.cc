#include "common/nn/layers/transposed_decoder.h"

#include <ranges>

namespace dreamweir::nn {

TransposedDecoder::TransposedDecoder(const Scope& scope, int64_t in,
                                     const ObservationLayout& layout, double eps)
    : height_(layout.grid_height),
      width_(layout.grid_width),
      padding_(layout.halving == Halving::kStrided ? 1 : 0) {
  const std::vector<int64_t>& depths = layout.depths;
  const auto channels = [&](int64_t stage) {
    return stage == 0 ? layout.channels : depths[stage - 1];
  };
  const auto activation = [&](int64_t stage) {
    return stage == 0 ? Layer{.bias = (scope / stage).Constant("bias", layout.channels, 0)}
                      : Layer::Norm(scope / stage, channels(stage), eps);
  };
  int64_t count = std::ssize(depths);
  if (padding_ == 0) {
    // Its first convolution starts from a single pixel, and so is a dense layer.
    --count;
    height_ = layout.image_height;
    width_ = layout.image_width;
    to_grid_.layers.push_back(Layer::Linear(scope / "pixel", in, 4 * depths.back()));
    in = 4 * depths.back();
    grid_activation_ = activation(count);
  }
  for (int64_t stage = 0; stage < count; ++stage) {
    const int64_t kernel = padding_ == 1 ? 4 : stage < 2 ? 6 : 5;
    stages_.push_back(
        {Convolution::ToTranspose(scope / stage, depths[stage], channels(stage), kernel),
         activation(stage)});
    if (padding_ == 1) continue;
    for (int64_t* side : {&height_, &width_})
      *side = std::max<int64_t>(0, *side - kernel + 1) / 2 + 1;
  }
  to_grid_.layers.push_back(Layer::Linear(scope / "grid", in, height_ * width_ * channels(count)));
}

Tensor TransposedDecoder::operator()(const Tensor& features) const {
  const int64_t count = features.size(0) * features.size(1);
  Tensor x = grid_activation_.Activate(to_grid_(features).view({count, height_, width_, -1}));
  for (const auto& [convolution, activation] : std::views::reverse(stages_))
    x = activation.Activate(convolution.Transposed(x, padding_));
  return x.unflatten(0, {features.size(0), features.size(1)});
}

}  // namespace dreamweir::nn
