// DIAMOND's convolutional networks. Images are [count, height, width, channels].
#pragma once

#include <optional>
#include <vector>

#include "common/nn/pytorch_compat/image_engine.h"
#include "dreamweir/v1/diffusion.pb.h"

namespace dreamweir::dreams::diffusion {

// Implements a residual block: adaptive norm, SiLU and convolution, twice, plus the input.
// Self-attention optionally follows.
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

// Implements the downsampling half of a U-Net, followed by two blocks with attention.
class Descent {
 public:
  // `levels` names the parameters of each level's blocks, and `bottom` those of the last two
  // blocks.
  Descent(const nn::Scope& scope, const nn::Scope& levels, const nn::Scope& bottom,
          const v1::UnetSpec& spec);

  // Returns the output at the lowest resolution. Appends each level's input and each of its blocks'
  // outputs to `skips`, unless that is null.
  Tensor operator()(nn::ImageEngine& engine, Tensor x, const Tensor& condition,
                    std::vector<Tensor>* skips) const;

 private:
  std::vector<nn::Conv> shrinks_;  // One precedes each level but the first.
  std::vector<std::vector<Block>> levels_;
  std::vector<Block> bottom_;
};

class Unet {
 public:
  Unet(const nn::Scope& scope, const v1::UnetSpec& spec);

  // Takes images of any height and width, and returns features of the same shape.
  Tensor operator()(nn::ImageEngine& engine, const Tensor& images, const Tensor& condition) const;

 private:
  Descent descent_;
  // Both lists start at the lowest resolution.
  std::vector<nn::Conv> enlargements_;
  std::vector<std::vector<Block>> ascent_;
};

// Returns network(images, condition), computed on ImageEngine::GroupSize() images at a time.
Tensor InGroups(nn::ImageEngine& engine, const Tensor& images, const Tensor& condition,
                const std::function<Tensor(const Tensor&, const Tensor&)>& network);

}  // namespace dreamweir::dreams::diffusion
