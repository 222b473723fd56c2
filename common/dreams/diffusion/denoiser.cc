#include "common/dreams/diffusion/denoiser.h"

#include <numbers>

namespace dreamweir::dreams::diffusion {
namespace {

Tensor PerImage(const Tensor& values) { return values.view({-1, 1, 1, 1}); }

Tensor Fourier(const Tensor& values, const Tensor& frequencies) {
  const Tensor angles = 2 * std::numbers::pi * values.unsqueeze(1) * frequencies;
  return torch::cat({angles.cos(), angles.sin()}, 1);
}

}  // namespace

Preconditioning::Preconditioning(const v1::DenoiserSpec& spec, const Tensor& sigma) {
  const double data = spec.sigma_data();
  const Tensor variance = sigma.square() + spec.offset_noise() * spec.offset_noise();
  in = (variance + data * data).rsqrt();
  skip = data * data * in.square();
  out = variance.sqrt() * data * in;
  noise = NoiseInput(variance.sqrt());
}

Tensor Quantize(const Tensor& images) {
  return images.clamp(-1, 1).add_(1).mul_(127.5).floor_().div_(127.5).sub_(1);
}

Tensor NormalLike(const nn::Noise& noise, const std::string& name, const Tensor& images) {
  return noise.Generate(name, nn::Noise::Kind::kNormal, {}, images[0].numel()).view(images.sizes());
}

Denoiser::Denoiser(const nn::Scope& scope, const v1::DenoiserSpec& spec, Inputs inputs)
    : spec_(spec),
      hidden_(scope / "cond_proj.0", spec.network().condition(), spec.network().condition()),
      condition_(scope / "cond_proj.2", spec.network().condition(), spec.network().condition()),
      first_(scope / "conv_in", (inputs.frames + 1) * inputs.channels, spec.network().widths(0), 3),
      unet_(scope / "unet", spec.network()),
      last_norm_(nn::GroupNorm::Fixed(scope / "norm_out", spec.network().widths(0))),
      last_(scope / "conv_out", spec.network().widths(0), inputs.channels, 3, /*gain=*/0) {
  const int64_t width = spec.network().condition();
  const auto frequencies = [&](std::string_view name) {
    return scope.Random(name, {1, width / 2}, 1).requires_grad_(false);
  };
  frequencies_ = frequencies("noise_emb.weight");
  if (inputs.context_sigma) context_frequencies_ = frequencies("noise_cond_emb.weight");
  if (inputs.action_width > 0)
    action_rows_ =
        scope.Random("act_emb.0.weight", {inputs.action_width, width / inputs.frames}, 1);
}

Tensor Denoiser::Condition(const Tensor& sigma, const Context& context) const {
  Tensor sum = Fourier(Preconditioning(spec_, sigma).noise, frequencies_);
  if (context_frequencies_.defined()) {
    sum = sum +
          Fourier(context.sigma.defined() ? NoiseInput(context.sigma) : torch::zeros_like(sigma),
                  context_frequencies_);
  }
  if (action_rows_.defined()) sum = sum + context.actions.matmul(action_rows_).flatten(1);
  return condition_(torch::silu(hidden_(sum)));
}

Tensor Denoiser::Network(nn::ImageEngine& engine, const Tensor& noisy, const Tensor& sigma,
                         const Context& context) const {
  const Tensor inputs = torch::cat(
      {context.frames / spec_.sigma_data(), PerImage(Preconditioning(spec_, sigma).in) * noisy},
      -1);
  const auto network = [&](const Tensor& images, const Tensor& condition) {
    const Tensor features = unet_(engine, engine.Convolve(first_, images), condition);
    return engine.Stage(last_norm_, last_, features, {}, {});
  };
  return InGroups(engine, inputs, Condition(sigma, context), network).to(torch::kFloat32);
}

Tensor Denoiser::Denoise(nn::ImageEngine& engine, const Tensor& noisy, const Tensor& sigma,
                         const Context& context) const {
  const Preconditioning c(spec_, PerImage(sigma));
  return (c.skip * noisy).addcmul_(c.out, Network(engine, noisy, sigma, context));
}

std::pair<Tensor, Tensor> Denoiser::Corrupt(const Tensor& images, const nn::Noise& noise,
                                            const std::string& name) const {
  const auto normal = [&](const char* what, int64_t width) {
    return noise.Generate(name + what, nn::Noise::Kind::kNormal, {}, width);
  };
  const Tensor sigma = (spec_.log_sigma_mean() + spec_.log_sigma_deviation() * normal("/sigma", 1))
                           .exp()
                           .clamp(spec_.sigma_min(), spec_.sigma_max())
                           .squeeze(1);
  const Tensor offset = normal("/offset", images.size(3)).unsqueeze(1).unsqueeze(1);
  return {sigma, images + spec_.offset_noise() * offset +
                     PerImage(sigma) * NormalLike(noise, name + "/pixels", images)};
}

Denoiser::DenoisingLoss Denoiser::ComputeLoss(const Tensor& target, Context context,
                                              bool noise_context, const nn::Noise& noise,
                                              const std::string& name) const {
  if (noise_context)
    std::tie(context.sigma, context.frames) = Corrupt(context.frames, noise, name + "/context");
  const auto [sigma, noisy] = Corrupt(target, noise, name);
  const Preconditioning c(spec_, PerImage(sigma));
  nn::ImageEngine engine;
  const Tensor output = Network(engine, noisy, sigma, context);
  return {(output - (target - c.skip * noisy) / c.out).square().mean({1, 2, 3}),
          Quantize(c.skip * noisy + c.out * output.detach())};
}

}  // namespace dreamweir::dreams::diffusion
