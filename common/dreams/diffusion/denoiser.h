// A U-Net with the preconditioning of Karras et al.'s EDM. Pixels are in [-1, 1].
#pragma once

#include <string>

#include "common/dreams/diffusion/unet.h"
#include "common/nn/core/noise.h"

namespace dreamweir::dreams::diffusion {

// The denoised image is skip x + out F(in x, noise). All are shaped like `sigma`.
struct Preconditioning {
  Preconditioning(const v1::DenoiserSpec& spec, const Tensor& sigma);

  Tensor in, skip, out, noise;
};

// How the network is told a noise level.
inline Tensor NoiseInput(const Tensor& sigma) { return sigma.log() / 4; }

// Clamps, and rounds down to one of 256 levels.
Tensor Quantize(const Tensor& images);

// Standard normal, shaped like `images`.
Tensor NormalLike(const nn::Noise& noise, const std::string& name, const Tensor& images);

// What a frame is predicted from.
struct Context {
  Tensor frames;   // [count, height, width, frames x channels], the oldest first.
  Tensor actions;  // [count, frames, width], the last being the one taken. An upsampler has none.
  Tensor sigma;    // [count], of the noise in the frames. Undefined if there is none.
};

class Denoiser {
 public:
  struct Inputs {
    int64_t channels, frames;
    int64_t action_width;  // 0 for no actions.
    bool context_sigma;
  };

  struct DenoisingLoss {
    Tensor loss;      // [count]
    Tensor denoised;  // Quantized, without a gradient.
  };

  Denoiser(const nn::Scope& scope, const v1::DenoiserSpec& spec, Inputs inputs);

  const v1::DenoiserSpec& spec() const { return spec_; }

  // `sigma` is [count].
  Tensor Condition(const Tensor& sigma, const Context& context) const;
  // F
  Tensor Network(nn::ImageEngine& engine, const Tensor& noisy, const Tensor& sigma,
                 const Context& context) const;
  // Not yet quantized.
  Tensor Denoise(nn::ImageEngine& engine, const Tensor& noisy, const Tensor& sigma,
                 const Context& context) const;

  // Denoises `target` at a random level. `name` is that of the draws.
  DenoisingLoss ComputeLoss(const Tensor& target, Context context, bool noise_context,
                            const nn::Noise& noise, const std::string& name) const;

 private:
  // The level that it drew, and `images` with that much noise and an offset.
  std::pair<Tensor, Tensor> Corrupt(const Tensor& images, const nn::Noise& noise,
                                    const std::string& name) const;

  v1::DenoiserSpec spec_;
  Tensor frequencies_, context_frequencies_;  // Never trained.
  Tensor action_rows_;
  nn::Dense hidden_, condition_;
  nn::Conv first_;
  Unet unet_;
  nn::GroupNorm last_norm_;
  nn::Conv last_;
};

}  // namespace dreamweir::dreams::diffusion
