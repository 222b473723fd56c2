#include "common/dreams/diffusion/unet.h"

namespace dreamweir::dreams::diffusion {
namespace {

// Returns the setting for `level`. A list of one number applies to all levels.
int OfLevel(const google::protobuf::RepeatedField<int>& numbers, int level) {
  return numbers[std::min(level, numbers.size() - 1)];
}

}  // namespace

Block::Block(const nn::Scope& scope, int64_t in, int64_t out, int64_t condition, bool attention)
    : norm1_(nn::GroupNorm::Adaptive(scope / "norm1", in, condition)),
      norm2_(nn::GroupNorm::Adaptive(scope / "norm2", out, condition)),
      conv1_(scope / "conv1", in, out, 3),
      conv2_(scope / "conv2", out, out, 3, /*gain=*/0) {
  if (in != out) projection_.emplace(scope / "proj", in, out, 1);
  if (attention) attention_.emplace(scope / "attn", out);
}

Tensor Block::operator()(nn::ImageEngine& engine, nn::ImageEngine::Parts x,
                         const Tensor& condition) const {
  const Tensor hidden = engine.Stage(norm1_, conv1_, x, condition, {});
  const Tensor y = engine.Stage(norm2_, conv2_, hidden, condition,
                                projection_ ? engine.Convolve(*projection_, x) : x[0]);
  return attention_ ? engine.Attend(*attention_, y) : y;
}

Descent::Descent(const nn::Scope& scope, const nn::Scope& levels, const nn::Scope& bottom,
                 const v1::UnetSpec& spec) {
  int64_t width = spec.widths(0);
  for (int level = 0; level < spec.widths_size(); ++level) {
    if (level > 0)
      shrinks_.emplace_back(scope / "downsamples" / level / "conv", width, width, 3, 1,
                            /*stride=*/2);
    std::vector<Block>& blocks = levels_.emplace_back();
    for (int i = 0; i < OfLevel(spec.depths(), level); ++i) {
      blocks.emplace_back(levels / level / "resblocks" / i, width, spec.widths(level),
                          spec.condition(), OfLevel(spec.attention(), level) != 0);
      width = spec.widths(level);
    }
  }
  for (const int i : {0, 1})
    bottom_.emplace_back(bottom / "resblocks" / i, width, width, spec.condition(), true);
}

Tensor Descent::operator()(nn::ImageEngine& engine, Tensor x, const Tensor& condition,
                           std::vector<Tensor>* skips) const {
  for (size_t level = 0; level < levels_.size(); ++level) {
    if (level > 0) x = engine.Convolve(shrinks_[level - 1], x);
    if (skips != nullptr) skips->push_back(x);
    for (const Block& block : levels_[level]) {
      x = block(engine, x, condition);
      if (skips != nullptr) skips->push_back(x);
    }
  }
  for (const Block& block : bottom_) x = block(engine, x, condition);
  return x;
}

Unet::Unet(const nn::Scope& scope, const v1::UnetSpec& spec)
    : descent_(scope, scope / "d_blocks", scope / "mid_blocks", spec) {
  for (int index = 0; index < spec.widths_size(); ++index) {
    const int level = spec.widths_size() - 1 - index;
    const int64_t width = spec.widths(level);
    if (index > 0)
      enlargements_.emplace_back(scope / "upsamples" / index / "conv", width, width, 3);
    std::vector<Block>& blocks = ascent_.emplace_back();
    const int depth = OfLevel(spec.depths(), level);
    for (int i = 0; i <= depth; ++i) {
      const int64_t out = i < depth ? width : spec.widths(std::max(0, level - 1));
      blocks.emplace_back(scope / "u_blocks" / index / "resblocks" / i, width + out, out,
                          spec.condition(), OfLevel(spec.attention(), level) != 0);
    }
  }
}

Tensor Unet::operator()(nn::ImageEngine& engine, const Tensor& images,
                        const Tensor& condition) const {
  const int64_t cell = int64_t{1} << enlargements_.size();
  const int64_t below = (cell - images.size(1) % cell) % cell;
  const int64_t right = (cell - images.size(2) % cell) % cell;
  const bool fits = below == 0 && right == 0;
  std::vector<Tensor> skips;
  Tensor x =
      descent_(engine, fits ? images : torch::constant_pad_nd(images, {0, 0, 0, right, 0, below}),
               condition, &skips);
  for (size_t index = 0; index < ascent_.size(); ++index) {
    if (index > 0) x = engine.UpsampleConv(enlargements_[index - 1], x);
    for (const Block& block : ascent_[index]) {
      x = block(engine, {x, skips.back()}, condition);
      skips.pop_back();
    }
  }
  return fits ? x : x.narrow(1, 0, images.size(1)).narrow(2, 0, images.size(2)).contiguous();
}

Tensor InGroups(nn::ImageEngine& engine, const Tensor& images, const Tensor& condition,
                const std::function<Tensor(const Tensor&, const Tensor&)>& network) {
  const int64_t size = engine.GroupSize(images.size(1) * images.size(2));
  const Tensor all = images.contiguous();
  if (images.size(0) <= size) return network(all, condition);
  std::vector<Tensor> results;
  for (int64_t first = 0; first < images.size(0); first += size)
    results.push_back(
        network(all.slice(0, first, first + size), condition.slice(0, first, first + size)));
  return torch::cat(results);
}

}  // namespace dreamweir::dreams::diffusion
