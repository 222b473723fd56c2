#include "common/nn/layers/encoder.h"

#include <ATen/record_function.h>

#include "common/nn/core/symlog.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/layers/image_networks.h"

namespace dreamweir::nn {
namespace {

Spaces Unread(Spaces spaces, const std::optional<UserModule>& user) {
  if (!user) return spaces;
  for (const std::string& name : user->observations()) spaces.observations.erase(name);
  return spaces;
}

}  // namespace

Tensor ScalePixels(const Tensor& pixels, float offset, bool bfloat16) {
  if (gpu::HandlesDevice(pixels.device()) && pixels.scalar_type() == torch::kUInt8)
    return gpu::ScaledBytes(pixels, offset, bfloat16 ? torch::kBFloat16 : torch::kFloat32);
  return offset == 0 ? ToUnitRange(pixels) : ToUnitRange(pixels).add_(offset);
}

EncoderOptions DoublingStages(int64_t first_depth, int stages) {
  EncoderOptions options{.kernel = 4, .halving = Halving::kUnpadded, .symlog = false};
  for (int stage = 0; stage < stages; ++stage) options.depths.push_back(first_depth << stage);
  return options;
}

ObservationLayout::ObservationLayout(const EncoderOptions& options, const Spaces& spaces)
    : depths(options.depths), halving(options.halving) {
  for (const auto& [name, type] : spaces.observations) {
    const bool is_image = spaces.IsImage(name);
    if (is_image && options.image_network != ImageNetwork::kDense) {
      images.push_back({name, type});
      image_height = std::max(image_height, type.shape[0]);
      image_width = std::max(image_width, type.shape[1]);
      channels += type.shape[2];
    } else {
      const bool categorical = options.categorical && spaces.discrete.contains(name);
      vectors.push_back({{name, type}, options.symlog && !categorical && !is_image, is_image});
      if (categorical) vectors.back().choices = spaces.discrete.at(name);
      vector_width += type.elements();
    }
  }
  height = image_height;
  width = image_width;
  if (images.empty() || options.image_network != ImageNetwork::kStages) return;
  const int64_t cell = int64_t{1} << depths.size();
  const int64_t lost = halving == Halving::kUnpadded ? std::min<int64_t>(2, std::ssize(depths)) : 0;
  const auto grid = [&](int64_t side) {
    // Unpadded stages never see the canvas's last two pixels, which in a small image may be a whole
    // object. From 64 on, they keep PlaNet's shapes.
    const int64_t margin = lost == 2 && side < 64 ? 2 : 0;
    return std::max<int64_t>(1, (side + margin + cell - 1) / cell - lost);
  };
  grid_height = grid(image_height);
  grid_width = grid(image_width);
  height = (grid_height + lost) * cell;
  width = (grid_width + lost) * cell;
}

Tensor ObservationLayout::Vector::From(const Tensors& rows) const {
  const Tensor flat =
      rows.at(column::Observation(name)).unsqueeze(-1).flatten(2).to(torch::kFloat32);
  if (is_image) return flat / 255;
  return symlog ? Symlog(flat) : flat;
}

Encoder::Encoder(const Scope& scope, const EncoderOptions& options, const Spaces& spaces,
                 const UserEncoder* user)
    : user_(user == nullptr ? std::nullopt : std::make_optional<UserModule>(scope / "user", *user)),
      layout_(options, Unread(spaces, user_)),
      bfloat16_(scope.bfloat16()),
      size_(user_ ? user_->size() : 0) {
  if (!layout_.vectors.empty()) {
    vectors_ = Mlp::Hidden(scope / "vectors", layout_.vector_width, options.widths, options.eps);
    size_ += options.widths.empty() ? layout_.vector_width : options.widths.back();
  }
  if (layout_.images.empty()) return;
  const Shape canvas = {layout_.height, layout_.width, layout_.channels};
  if (options.image_network == ImageNetwork::kNature) {
    image_network_ = NatureNetwork(scope / "nature", canvas);
    size_ += NatureNetwork::kFeatures;
    return;
  }
  if (options.image_network == ImageNetwork::kImpala) {
    image_network_ = ImpalaNetwork(scope / "impala", canvas, layout_.depths);
    size_ += ImpalaNetwork::kFeatures;
    return;
  }
  int64_t channels = layout_.channels;
  for (const int64_t depth : layout_.depths) {
    const Scope stage = scope.With(options.stage_activation.value_or(scope.activation())) /
                        "images" / std::ssize(stages_);
    stages_.push_back({nn::Convolution(stage, channels, depth, options.kernel),
                       Layer::Norm(stage, depth, options.eps)});
    channels = depth;
  }
  size_ += layout_.grid_height * layout_.grid_width * channels;
}

Tensor Encoder::operator()(const Tensors& rows, Tensors* losses) const {
  RECORD_USER_SCOPE("encoder");
  std::vector<Tensor> tokens;
  if (user_) tokens.push_back((*user_)(rows, losses));
  if (!layout_.vectors.empty()) tokens.push_back(EncodeVectors(rows));
  if (!layout_.images.empty()) tokens.push_back(EncodeImages(rows));
  return Join(tokens);
}

Tensor Encoder::EncodeVectors(const Tensors& rows) const {
  std::vector<Tensor> vectors;
  vectors.reserve(layout_.vectors.size());
  for (const auto& entry : layout_.vectors) {
    // An offset shared by all of a board's cells would drown out the few that differ. A normalized
    // board has its mean at grey, so it is centred here. A board of raw bytes is mostly 0 already.
    const bool is_grey =
        entry.is_image && rows.at(column::Observation(entry.name)).is_floating_point();
    vectors.push_back(is_grey ? 2 * entry.From(rows) - 1 : entry.From(rows));
  }
  return vectors_(Join(vectors));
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
  Tensor x = ScalePixels(Join(images).flatten(0, 1), image_network_ ? 0 : -0.5, bfloat16_);
  if (image_network_) x = image_network_(x);
  for (const auto& [convolution, norm] : stages_) {
    x = layout_.halving == Halving::kPooled
            ? convolution.ConvMaxPool(x, norm)
            : norm.Activate(convolution.Strided(x, layout_.halving == Halving::kStrided ? 1 : 0));
  }
  return x.reshape({images[0].size(0), images[0].size(1), -1});
}

}  // namespace dreamweir::nn
