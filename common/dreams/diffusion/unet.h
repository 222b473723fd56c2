// DIAMOND's convolutional networks. Images are [count, height, width, channels].
#pragma once

#include <optional>
#include <vector>

#include "common/nn/pytorch_compat/image_engine.h"
#include "dreamweir/v1/diffusion.pb.h"

namespace dreamweir::dreams::diffusion {

// Twice (adaptive norm, SiLU, convolution), plus the input; then perhaps attention.
class Block {
 public:
  Block(const nn::Scope& scope, int64_t in, int64_t out, int64_t condition, bool attention);

  Tensor operator()(nn::ImageEngine& engine, nn::ImageEngine::Parts x,
                    const Tensor& condition) const;

 private:
  nn::GroupNorm norm1_, norm2_;
  nn::Conv conv1_, conv2_;
  std::optional<nn::Conv> projection_;
  std::optional<nn::SelfAttention> attention_;
};

// The way down, and two blocks with attention at its end.
class Descent {
 public:
  // `levels` and `bottom` are where their blocks' parameters go.
  Descent(const nn::Scope& scope, const nn::Scope& levels, const nn::Scope& bottom,
          const v1::UnetSpec& spec);

  // Adds each level's input and each of its blocks' outputs to `skips`, unless that is null.
  Tensor operator()(nn::ImageEngine& engine, Tensor x, const Tensor& condition,
                    std::vector<Tensor>* skips) const;

 private:
  std::vector<nn::Conv> shrinks_;  // Before each level but the first.
  std::vector<std::vector<Block>> levels_;
  std::vector<Block> bottom_;
};

class Unet {
 public:
  Unet(const nn::Scope& scope, const v1::UnetSpec& spec);

  // Of any size. The result has the same shape.
  Tensor operator()(nn::ImageEngine& engine, const Tensor& images, const Tensor& condition) const;

 private:
  Descent descent_;
  // The deepest first.
  std::vector<nn::Conv> enlargements_;
  std::vector<std::vector<Block>> ascent_;
};

// network(images, condition), for as many images at a time as the engine likes.
Tensor InGroups(nn::ImageEngine& engine, const Tensor& images, const Tensor& condition,
                const std::function<Tensor(const Tensor&, const Tensor&)>& network);

}  // namespace dreamweir::dreams::diffusion
