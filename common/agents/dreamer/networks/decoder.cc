#include "common/agents/dreamer/networks/decoder.h"

#include <ATen/record_function.h>

#include "common/nn/core/symlog.h"
#include "common/nn/kernels/cuda/operations.h"

namespace dreamweir::agents::dreamer {
namespace {

// Returns the log-softmax of each categorical variable. They lie end to end along the last axis.
Tensor LogChances(const Tensor& logits, const std::vector<int64_t>& choices) {
  std::vector<Tensor> parts = logits.split_with_sizes(choices, -1);
  for (Tensor& part : parts) part = part.log_softmax(-1);
  return nn::Join(parts);
}

Tensor CrossEntropy(const Tensor& logits, const Tensor& target,
                    const std::vector<int64_t>& choices) {
  if (!choices.empty()) return -(LogChances(logits, choices) * target).sum(-1);
  return (torch::softplus(logits) - logits * target).sum(-1);
}

Tensor SquaredError(const Tensor& x, const Tensor& target) {
  return torch::mse_loss(x, target, at::Reduction::None).flatten(2).sum(-1);
}

Tensor ImageError(const Tensor& x, const Tensor& image) {
  if (nn::gpu::Handles(x) && x.scalar_type() == torch::kFloat32 &&
      image.scalar_type() == torch::kUInt8)
    return nn::gpu::SquaredPixelError(x.flatten(2), image.flatten(2));
  return SquaredError(x, nn::ToUnitRange(image));
}

}  // namespace

ImageDecoder::ImageDecoder(const nn::Scope& scope, const Recipe& recipe,
                           const nn::ObservationLayout& layout)
    : grid_height_(layout.grid_height), grid_width_(layout.grid_width) {
  const int64_t grid = grid_height_ * grid_width_ * layout.depths.back();
  from_deter_ = nn::Layer::Linear(scope / "from_deter", recipe.deter, grid, 1, recipe.blocks);
  from_stoch_ = nn::Mlp::WithOutput(scope / "from_stoch", recipe.latents.size(), 2 * recipe.width,
                                    1, recipe.norm_eps, grid);
  // The two grids bring their own biases, so this norm's stays zero.
  const Tensor scale = (scope / "grid").Constant("scale", layout.depths.back(), 1);
  grid_norm_ = {.bias = torch::zeros_like(scale), .scale = scale, .eps = recipe.norm_eps};
  for (int64_t i = 0; i < std::ssize(layout.depths); ++i) {
    const int64_t out = i == 0 ? layout.channels : layout.depths[i - 1];
    convolutions_.emplace_back(scope / i, layout.depths[i], out, recipe.encoder.kernel);
    norms_.push_back(i == 0 ? nn::Layer{.bias = (scope / i).Constant("bias", out, 0)}
                            : nn::Layer::Norm(scope / i, out, recipe.norm_eps));
  }
}

Tensor ImageDecoder::operator()(const Tensor& deter, const Tensor& stoch) const {
  const int64_t count = deter.size(0) * deter.size(1);
  // Each block supplies its share of the channels at every position.
  const Tensor by_block =
      from_deter_(deter).view({count, from_deter_.blocks, grid_height_, grid_width_, -1});
  Tensor x = grid_norm_.Activate(by_block.permute({0, 2, 3, 1, 4}).flatten(3) +
                                 from_stoch_(stoch).view({count, grid_height_, grid_width_, -1}));
  for (int64_t i = std::ssize(convolutions_) - 1; i > 0; --i)
    x = convolutions_[i].UpsampleConv(x, norms_[i]);
  return convolutions_[0]
      .UpsampleToPixels(x, norms_[0].bias)
      .unflatten(0, {deter.size(0), deter.size(1)});
}

Decoder::Decoder(const nn::Scope& scope, const Recipe& recipe, const Spaces& spaces)
    : layout_(recipe.encoder, spaces), unit_gaussians_(recipe.bins == 0) {
  const int64_t width = recipe.encoder.widths.back();
  if (!layout_.vectors.empty()) {
    trunk_ = nn::Mlp::Hidden(scope / "vectors", recipe.latents.size() + recipe.deter, width,
                             recipe.layers.decoder(), recipe.norm_eps);
  }
  for (const auto& entry : layout_.vectors) {
    vector_outputs_.push_back(
        nn::Layer::Linear(scope / "outputs" / entry.name, width, entry.type.elements()));
  }
  if (layout_.images.empty()) return;
  if (layout_.halving == nn::Halving::kPooled) {
    enlarging_.emplace(scope / "images", recipe, layout_);
  } else {
    transposed_.emplace(scope / "images", recipe.latents.size() + recipe.deter, layout_,
                        recipe.norm_eps);
  }
}

Tensors Decoder::operator()(const Tensor& deter, const Tensor& stoch) const {
  RECORD_USER_SCOPE("decoder");
  Tensors reconstructions;
  if (!layout_.vectors.empty()) {
    const Tensor hidden = trunk_(torch::cat({stoch, deter}, -1));
    for (size_t i = 0; i < vector_outputs_.size(); ++i) {
      reconstructions[layout_.vectors[i].name] = vector_outputs_[i](hidden);
    }
  }
  Tensor canvas;
  if (enlarging_) canvas = (*enlarging_)(deter, stoch);
  if (transposed_) canvas = (*transposed_)(torch::cat({stoch, deter}, -1)) + 0.5;
  int64_t channel = 0;
  for (const auto& [name, type] : layout_.images) {
    const Shape& shape = type.shape;
    // Slicing costs a copy in the backward pass, even if it takes everything.
    reconstructions[name] =
        canvas.sizes().slice(2) == shape
            ? canvas
            : canvas.narrow(2, 0, shape[0]).narrow(3, 0, shape[1]).narrow(4, channel, shape[2]);
    channel += shape[2];
  }
  return reconstructions;
}

Tensors Decoder::Means(Tensors reconstructions) const {
  for (const auto& entry : layout_.vectors) {
    Tensor& mean = reconstructions.at(entry.name);
    if (entry.symlog) mean = nn::Symexp(mean);
    if (entry.choices)
      mean = entry.choices->empty() ? mean.sigmoid() : LogChances(mean, *entry.choices).exp();
    if (entry.is_image) mean = mean.clamp(0, 1).unflatten(-1, entry.type.shape);
  }
  for (const auto& [name, type] : layout_.images)
    reconstructions.at(name) = reconstructions.at(name).clamp(0, 1);
  return reconstructions;
}

Tensors Decoder::Losses(const Tensors& reconstructions, const Tensors& rows) const {
  RECORD_USER_SCOPE("decoder");
  Tensors losses;
  const auto add = [&](const std::string& name, const Tensor& squares) {
    // Leaves out the Gaussian density's constant, which for an image would drown out the errors
    // that HarmonyDream's weights and replay priorities depend on.
    losses[name] = unit_gaussians_ ? squares / 2 : squares;
  };
  for (const auto& entry : layout_.vectors) {
    if (entry.choices) {
      losses[entry.name] =
          CrossEntropy(reconstructions.at(entry.name), entry.From(rows), *entry.choices);
    } else {
      add(entry.name, SquaredError(reconstructions.at(entry.name), entry.From(rows)));
    }
  }
  for (const auto& [name, type] : layout_.images)
    add(name, ImageError(reconstructions.at(name), rows.at(column::Observation(name))));
  return losses;
}

}  // namespace dreamweir::agents::dreamer
