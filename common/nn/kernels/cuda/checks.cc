#include "common/nn/kernels/cuda/checks.h"

#include <absl/cleanup/cleanup.h>

#include "common/base/status.h"
#include "common/nn/core/noise.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/layers/convolution.h"
#include "common/nn/layers/encoder.h"
#include "common/nn/layers/recurrent_core.h"
#include "common/nn/optim/laprop.h"
#include "common/nn/pytorch_compat/image_engine.h"

namespace dreamweir::nn::gpu {
namespace {

// One run of one check, on inputs that are the same each time.
class KernelCase {
 public:
  KernelCase(torch::Device device, bool bfloat16) : scope_(leaves_, 0, device, bfloat16) {}

  Scope scope(std::string_view name) const { return scope_ / name; }
  Tensors& results() { return results_; }

  // Returns a trainable tensor of roughly normal values.
  Tensor Input(std::string_view name, torch::IntArrayRef shape) const {
    return scope_.Random(name, shape, 1);
  }
  Tensor Constant(std::string_view name, torch::IntArrayRef shape) const {
    Tensors unused;
    return Scope(unused, 1, scope_.device()).Random(name, shape, 1).detach();
  }

  // Biases start at 0 and scales at 1, which would hide mistakes.
  void Perturb(std::string_view prefix = "") const {
    for (const auto& [name, leaf] : leaves_) {
      if (leaf.dim() == 1 && name.starts_with(prefix))
        leaf.detach().add_(Constant(name, leaf.sizes()), 0.2);
    }
  }

  // Adds the gradients of a random mixture of the results.
  Tensors Finish() && {
    std::vector<Tensor> terms;
    for (const auto& [name, result] : results_) {
      if (result.requires_grad()) terms.push_back((result * Constant(name, result.sizes())).sum());
    }
    if (!terms.empty()) torch::stack(terms).sum().backward();
    for (const auto& [name, leaf] : leaves_) {
      if (leaf.grad().defined()) results_["the gradient of " + name] = leaf.grad();
    }
    return std::move(results_);
  }

 private:
  Tensors leaves_, results_;
  Scope scope_;
};

// Covers teams of part of a warp and of many warps, and lanes with several packs.
void Norms(KernelCase& test_case) {
  for (const auto& [rows, width] : {std::pair{70, 19}, {5, 700}, {20, 4100}}) {
    const std::string name = absl::StrCat("width ", width);
    const Layer norm = Layer::Norm(test_case.scope(name), width, 1e-4);
    test_case.Perturb(name);
    test_case.results()[name] = norm.Activate(norm.Rounded(test_case.Input(name, {rows, width})));
  }
}

// The noise lies in the middle of a class's interval, which the logits hardly move, so that
// rounding changes no sample.
void Scan(KernelCase& test_case) {
  constexpr int64_t kSteps = 3, kBatch = 5, kDeter = 36, kBlocks = 4, kWidth = 20;
  const Categoricals stoch{3, 4, 0.8};
  const auto hidden = [&](const char* name, int64_t in, int64_t out, int64_t blocks = 1) {
    return Layer::Hidden(test_case.scope(name), in, out, 1e-4, blocks);
  };
  RssmCore core{
      .embed_deter = hidden("deter", kDeter, kWidth),
      .embed_stoch = hidden("stoch", stoch.size(), kWidth),
      .mix_embeddings = Layer::Linear(test_case.scope("embeddings"), kBlocks * 3 * kWidth, kDeter),
      .mix_deter = hidden("mix", kDeter, kDeter, kBlocks),
      .gates = Layer::Linear(test_case.scope("gates"), kDeter, 3 * kDeter, 1, kBlocks),
      .posterior =
          Mlp::WithOutput(test_case.scope("posterior"), kDeter, kWidth, 1, 1e-4, stoch.size(), 0.3),
      .stoch = stoch};
  core.mix_embeddings.weight = core.mix_embeddings.weight.slice(0, 0, 3 * kWidth);
  test_case.Perturb();
  const Tensor classes =
      (2 * test_case.Constant("classes", {kSteps, kBatch, stoch.variables}).abs())
          .floor()
          .clamp_max(3);
  const Posterior posteriors = core.Observe(
      {test_case.Constant("start", {kBatch, kDeter}), classes[0].to(torch::kUInt8)},
      {.action = core.gates.Rounded(test_case.Input("action", {kSteps, kBatch, kWidth})),
       .observation = core.gates.Rounded(test_case.Input("observation", {kSteps, kBatch, kWidth})),
       .keep = (test_case.Constant("keep", {kSteps, kBatch}) > -1).to(torch::kFloat32),
       .uniform = (classes + 0.5) / stoch.classes});
  test_case.results() = {{"deter", posteriors.latent.deter},
                         {"logits", posteriors.logits},
                         {"stoch", posteriors.stoch}};

  const Tensor deter = test_case.Constant("start", {kBatch, kDeter});
  Latent state{deter, classes[0].to(torch::kUInt8)};
  Latent next{torch::empty_like(deter)};
  if (Handles(deter)) {
    state.features =
        core.gates.Rounded(torch::cat({deter, OneHot(state.sample, stoch.classes)}, 1));
    next.features = torch::empty_like(state.features);
  }
  core.Advance(state, core.gates.Rounded(test_case.Constant("action", {kBatch, kWidth})), next);
  test_case.results()["an imagined state"] = next.deter;
  test_case.results()["its features"] =
      Handles(deter) ? next.features.slice(1, 0, kDeter) : next.deter;
}

void Cells(KernelCase& test_case) {
  constexpr int64_t kSteps = 4, kBatch = 5, kInputs = 7, kSize = 20;
  const Tensor is_first = (test_case.Constant("first", {kSteps, kBatch}) > 0.8).to(torch::kUInt8);
  const Tensor inputs = test_case.Input("inputs", {kSteps, kBatch, kInputs});
  for (const auto& [name, cell] : {std::pair{"LSTM", Cell::kLstm}, {"GRU", Cell::kGru}}) {
    const RecurrentCore core(test_case.scope(name), cell, kInputs, kSize);
    test_case.Perturb(name);
    test_case.results()[name] =
        core(inputs, is_first, test_case.Constant(name, {kBatch, core.state_size()}));
  }
  const Lstm lstm(test_case.scope("PyTorch's"), kInputs, kSize);
  test_case.results()["PyTorch's LSTM"] =
      lstm(inputs, is_first != 0, test_case.Constant("start", {kBatch, 2 * kSize}));
}

// The convolutions' operands are small whole numbers, so that no rounding moves a maximum.
void Images(KernelCase& test_case) {
  for (const int64_t channels : {3, 24}) {
    const std::string name = absl::StrCat(channels, " channels");
    const Tensor images = test_case.Input(name, {3, 4, 6, 2});
    const Scope scope = test_case.scope(name);
    const Convolution convolution(scope, 2, channels, 3);
    const Layer norm = Layer::Norm(scope, channels, 1e-4);
    test_case.Perturb(name);
    images.detach().mul_(2).round_();
    scope.parameters().at(name + "/weight").detach().mul_(4).round_().div_(8);
    test_case.results()["pooled, " + name] = convolution.ConvMaxPool(images, norm);
    test_case.results()["upsampled, " + name] = convolution.UpsampleConv(images, norm);
    const Tensor pixels = convolution.UpsampleToPixels(images, norm.bias).flatten(1);
    const Tensor bytes = (100 * test_case.Constant(name, pixels.sizes()).abs()).to(torch::kUInt8);
    test_case.results()["scaled, " + name] = ScalePixels(bytes.slice(1, 1), -0.5, scope.bfloat16());
    test_case.results()["the error, " + name] = Handles(pixels)
                                                    ? SquaredPixelError(pixels, bytes)
                                                    : (pixels - bytes / 255).square().sum(-1);
  }
}

void GroupNorms(KernelCase& test_case) {
  const Tensor condition = test_case.Input("condition", {2, 5});
  for (const auto& [channels, adapts] : {std::pair{12, false}, {68, true}}) {
    const std::string name = absl::StrCat(channels, " channels");
    const Scope scope = test_case.scope(name);
    const auto norm = adapts ? nn::GroupNorm::Adaptive(scope, channels, 5)
                             : nn::GroupNorm::Fixed(scope, channels);
    test_case.Perturb(name);
    const Tensor x = test_case.Input(name, {2, 9, 11, channels});
    test_case.results()[name] =
        ImageEngine::Normalize(norm, scope.bfloat16() ? x.to(torch::kBFloat16) : x + 10, condition,
                               adapts, scope.bfloat16());
  }
}

void Samples(KernelCase& test_case) {
  const Categoricals stoch{7, 17, 0.01};
  const Tensor logits = test_case.Input("logits", {30, stoch.size()});
  const Tensor chances = stoch.Probabilities(logits.detach());
  const Tensor wanted = test_case.Constant("wanted", chances.sizes()).argmax(-1, true);
  const Tensor uniform = (chances.cumsum(-1) - chances / 2).gather(-1, wanted).squeeze(-1);
  test_case.results() = {{"classes", stoch.Sample(logits, uniform)},
                         {"one-hot", stoch.SampleStraightThrough(logits, uniform).second}};
}

void TwoHots(KernelCase& test_case) {
  for (const int64_t bins : {8, 255, 601}) {
    const std::string name = absl::StrCat(bins, " bins");
    const Tensor logits = test_case.Input(name, {21, bins});
    const TwoHot two_hot(bins, logits.options());
    const Tensor values = test_case.Constant("values", {21}).pow(9);
    test_case.results()["the loss on " + name] =
        two_hot.Loss(logits, {{values}, {-values, 0.3}}) + two_hot.Loss(logits, {{2 * values}});
    test_case.results()["the mean on " + name] =
        two_hot.Mean(logits - two_hot.bins().abs().log1p());
  }
}

void Optimizer(KernelCase& test_case) {
  v1::LaPropSpec spec;
  spec.set_learning_rate(0.1);
  spec.set_warmup(2);
  spec.set_beta1(0.9);
  spec.set_beta2(0.99);
  spec.set_eps(1e-20);
  spec.set_agc(0.3);
  spec.set_agc_min_norm(1e-3);
  Tensors parameters;
  Mlp::WithOutput(Scope(parameters, 0, test_case.scope("").device()), 100, 90, 1, 1e-4, 3);
  const FlatParameters flat(parameters);
  LaProp optimizer(spec, flat);
  for (const double scale : {1.0, double{NAN}, 1e-3, 10.0}) {
    flat.gradients().copy_(scale *
                           test_case.Constant(absl::StrCat(scale), flat.gradients().sizes()));
    test_case.results()["the norm"] = optimizer.Step();
  }
  test_case.results()["the parameters"] = flat.values().detach();
  test_case.results().insert(optimizer.state().begin(), optimizer.state().end());
}

void RandomNumbers(KernelCase& test_case) {
  test_case.results()["uniform"] = SeededNoise(1, 2, 3, test_case.scope("").device())
                                       .Generate("name", Noise::Kind::kUniform, {4, 5}, 7);
}

absl::Status Check(void (*check)(KernelCase&), torch::Device device, bool bfloat16) {
  const auto run = [&](fused::Path path) {
    fused::SetPath(path);
    KernelCase test_case(device, bfloat16);
    check(test_case);
    return std::move(test_case).Finish();
  };
  return CatchExceptions([&] {
    const Tensors plain = run(fused::Path::kPlain);
    return Compare(run(fused::Path::kGpuOnHost), plain, bfloat16 ? 5e-2 : 1e-3);
  });
}

}  // namespace

absl::Status Compare(const Tensors& got, const Tensors& expected, double tolerance) {
  for (const auto& [name, tensor] : expected) {
    if (!got.contains(name) || got.at(name).sizes() != tensor.sizes()) {
      return absl::InternalError(name + " is missing, or has another shape");
    }
    const Tensor wanted = tensor.detach().to(torch::kFloat64);
    const auto error = (got.at(name).detach() - wanted).abs().max().item<double>();
    const auto size = wanted.abs().max().item<double>();
    if (error <= tolerance * size) continue;
    return absl::InternalError(absl::StrCat(name, " is off by ", error, " in values up to ", size));
  }
  return absl::OkStatus();
}

std::map<std::string, absl::Status> CheckKernels(torch::Device device) {
  const absl::Cleanup restore = [path = fused::CurrentPath()] { fused::SetPath(path); };
  return {{"norm", Check(Norms, device, false)},
          {"norm in bfloat16", Check(Norms, device, true)},
          {"recurrent scan", Check(Scan, device, false)},
          {"recurrent scan in bfloat16", Check(Scan, device, true)},
          {"recurrent cells", Check(Cells, device, false)},
          {"recurrent cells in bfloat16", Check(Cells, device, true)},
          {"images", Check(Images, device, false)},
          {"images in bfloat16", Check(Images, device, true)},
          {"group norm", Check(GroupNorms, device, false)},
          {"group norm in bfloat16", Check(GroupNorms, device, true)},
          {"categorical samples", Check(Samples, device, false)},
          {"two-hot", Check(TwoHots, device, false)},
          {"optimizer", Check(Optimizer, device, false)},
          {"noise", Check(RandomNumbers, device, false)}};
}

}  // namespace dreamweir::nn::gpu
