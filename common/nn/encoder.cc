#include "common/nn/encoder.h"

#include "common/nn/symlog.h"

namespace dreamweir::nn {

ObservationLayout::ObservationLayout(const EncoderOptions& options, const Spaces& spaces)
    : depths(options.depths) {
  const int64_t cell = int64_t{1} << depths.size();
  for (const auto& [name, type] : spaces.observations) {
    if (IsImage(type)) {
      images.push_back({name, type});
      grid_height = std::max(grid_height, (type.shape[0] + cell - 1) / cell);
      grid_width = std::max(grid_width, (type.shape[1] + cell - 1) / cell);
      channels += type.shape[2];
    } else {
      vectors.push_back({name, type});
      vector_width += type.elements();
    }
  }
  height = grid_height * cell;
  width = grid_width * cell;
}

Tensor FlatObservation(const Tensors& rows, const ObservationLayout::Entry& entry) {
  return rows.at(column::Observation(entry.name)).unsqueeze(-1).flatten(2).to(torch::kFloat32);
}

Encoder::Encoder(const Scope& scope, const EncoderOptions& options, const Spaces& spaces)
    : layout_(options, spaces) {
  if (!layout_.vectors.empty()) {
    vectors_ = Mlp::Hidden(scope / "vectors", layout_.vector_width, options.width, options.layers,
                           options.eps);
    size_ += options.layers > 0 ? options.width : layout_.vector_width;
  }
  if (layout_.images.empty()) return;
  int64_t channels = layout_.channels;
  for (const int64_t depth : layout_.depths) {
    const Scope stage = scope / "images" / std::ssize(stages_);
    stages_.push_back({nn::Convolution(stage, channels, depth, options.kernel),
                       Layer::Norm(stage, depth, options.eps)});
    channels = depth;
  }
  size_ += layout_.grid_height * layout_.grid_width * channels;
}

Tensor Encoder::operator()(const Tensors& rows) const {
  std::vector<Tensor> tokens;
  if (!layout_.vectors.empty()) tokens.push_back(EncodeVectors(rows));
  if (!layout_.images.empty()) tokens.push_back(EncodeImages(rows));
  return Join(tokens);
}

Tensor Encoder::EncodeVectors(const Tensors& rows) const {
  std::vector<Tensor> vectors;
  vectors.reserve(layout_.vectors.size());
  for (const auto& entry : layout_.vectors) vectors.push_back(FlatObservation(rows, entry));
  return vectors_(Symlog(Join(vectors)));
}

Tensor Encoder::EncodeImages(const Tensors& rows) const {
  std::vector<Tensor> images;
  for (const auto& [name, type] : layout_.images) {
    const Tensor& image = rows.at(column::Observation(name));
    const int64_t right = layout_.width - type.shape[1];
    const int64_t below = layout_.height - type.shape[0];
    images.push_back(
        right + below == 0 ? image : torch::constant_pad_nd(image, {0, 0, 0, right, 0, below}));
  }
  Tensor x = Join(images).flatten(0, 1).to(torch::kFloat32).div_(255).sub_(0.5);
  for (const Stage& stage : stages_) x = stage.norm.Activate(stage.convolution.ThenShrink(x));
  return x.reshape({images[0].size(0), images[0].size(1), -1});
}

}  // namespace dreamweir::nn
