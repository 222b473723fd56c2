// A U-Net with the preconditioning of Karras et al.'s EDM. Pixels are in [-1, 1].
#pragma once

#include <string>

#include "common/dreams/diffusion/unet.h"
#include "common/nn/core/noise.h"

namespace dreamweir::dreams::diffusion {

// Holds EDM's coefficients, each shaped like `sigma`. With the network F, the denoised image is
// skip * x + out * F(in * x, noise).
struct Preconditioning {
  Preconditioning(const v1::DenoiserSpec& spec, const Tensor& sigma);

  Tensor in, skip, out, noise;
};

// Returns the network's input for the noise level `sigma`, EDM's c_noise.
inline Tensor NoiseInput(const Tensor& sigma) { return sigma.log() / 4; }

// Clamps pixels to [-1, 1], and rounds them down to one of 256 levels.
Tensor Quantize(const Tensor& images);

// Returns standard normal noise shaped like `images`.
Tensor NormalLike(const nn::Noise& noise, const std::string& name, const Tensor& images);

// Holds the inputs that the prediction of a frame is conditioned on.
struct Context {
  Tensor frames;   // [count, height, width, frames * channels], oldest first.
  Tensor actions;  // [count, frames, width], ending with the action taken. An upsampler has none.
  Tensor sigma;    // The noise level of `frames`, [count]. It is undefined if they have no noise.
};

class Denoiser {
 public:
  struct Inputs {
    int64_t channels, frames;
    int64_t action_width;  // It is 0 if the denoiser takes no actions.
    bool context_sigma;
  };

  struct DenoisingLoss {
    Tensor loss;      // [count]
    Tensor denoised;  // The denoised images are quantized, and have no gradient.
  };

  Denoiser(const nn::Scope& scope, const v1::DenoiserSpec& spec, Inputs inputs);

  const v1::DenoiserSpec& spec() const { return spec_; }

  // Returns the vector that conditions the U-Net, which embeds the noise levels and the actions.
  // `sigma` is [count].
  Tensor Condition(const Tensor& sigma, const Context& context) const;
  // Returns the raw output of the network F: see Preconditioning.
  Tensor Network(nn::ImageEngine& engine, const Tensor& noisy, const Tensor& sigma,
                 const Context& context) const;
  // Returns the denoised images, without quantizing them.
  Tensor Denoise(nn::ImageEngine& engine, const Tensor& noisy, const Tensor& sigma,
                 const Context& context) const;

  // Adds noise of a random level to `target`, and returns the loss of denoising it. With
  // `noise_context`, the context frames get noise too. `name` prefixes the names requested from
  // `noise`.
  DenoisingLoss ComputeLoss(const Tensor& target, Context context, bool noise_context,
                            const nn::Noise& noise, const std::string& name) const;

 private:
  // Samples a noise level for each image. Returns those levels, and `images` with that much noise
  // plus offset noise.
  std::pair<Tensor, Tensor> Corrupt(const Tensor& images, const nn::Noise& noise,
                                    const std::string& name) const;

  v1::DenoiserSpec spec_;
  Tensor frequencies_, context_frequencies_;  // These Fourier features are never trained.
  Tensor action_rows_;
  nn::Dense hidden_, condition_;
  nn::Conv first_;
  Unet unet_;
  nn::GroupNorm last_norm_;
  nn::Conv last_;
};

}  // namespace dreamweir::dreams::diffusion
