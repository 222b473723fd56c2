#include "common/nn/graphs/captured_function.h"

#include "common/base/status.h"

namespace dreamweir::nn {
namespace {

// The mean error that a replay may have, relative to the mean magnitude plus 1. Rounding may flip a
// pixel or a sample, but an input that the capture froze changes far more.
constexpr double kTolerance = 0.05;

absl::Status Compare(const Tensors& replayed, const Tensors& plain) {
  for (const auto& [name, tensor] : plain) {
    const Tensor expected = tensor.to(torch::kFloat32);
    const auto error = (replayed.at(name) - expected).abs().mean().item<double>();
    if (error <= kTolerance * (expected.abs().mean().item<double>() + 1)) continue;
    return absl::InternalError(name + " differs between a replay and a plain call");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CapturedFunction::Capture(GraphRecorder& recorder, const Function& function,
                                       const Tensors& inputs) {
  const Tensor& any = inputs.begin()->second;
  const auto noise = [&](uint64_t seed) { return SeededNoise(seed, 0, any.size(0), any.device()); };
  // This call also lets libraries set up what they could not during a capture.
  const Tensors expected = Clone(function(inputs, noise_.emplace(noise(0))));
  for (const auto& [name, input] : inputs) inputs_[name] = torch::zeros_like(input);
  noise_->Refill(noise(1));
  const absl::Status status = CatchExceptions([&] {
    recording_.Capture(recorder, [&] { outputs_ = function(inputs_, *noise_); });
    return Compare((*this)(inputs, noise(0)), expected);
  });
  if (!status.ok()) recording_.Clear();
  return status;
}

const Tensors& CapturedFunction::operator()(const Tensors& inputs, const Noise& noise) {
  CopyInto(inputs_, inputs);
  noise_->Refill(noise);
  recording_.Replay();
  return outputs_;
}

}  // namespace dreamweir::nn
