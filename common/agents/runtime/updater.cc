#include "common/agents/runtime/updater.h"

#include "common/base/status.h"
#include "common/nn/core/streams.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::agents {
namespace {

// A GPU's convolutions do not add in a fixed order, and an optimizer magnifies what that does to
// the smallest gradients. A graph that reads stale memory is off by far more.
constexpr double kMetricTolerance = 0.02;
constexpr double kChangeTolerance = 0.2;
constexpr int64_t kFewElements = 64;  // Fewer may all stay put by rounding.
constexpr int64_t kSampledElements = 1 << 14;

using nn::Clone;
using nn::CopyInto;

absl::Status CompareMetrics(const Tensors& replayed, const Tensors& eager) {
  for (const auto& [name, tensor] : eager) {
    const auto got = replayed.at(name).item<double>();
    const auto expected = tensor.item<double>();
    if (std::abs(got - expected) <= kMetricTolerance * (std::abs(expected) + 0.01)) continue;
    if (!std::isfinite(got) && !std::isfinite(expected)) continue;
    return absl::InternalError(
        absl::StrCat(name, " is ", got, " in a replay, but ", expected, " in an eager update"));
  }
  return absl::OkStatus();
}

// Returns copies of evenly spaced elements of each, on the host: a whole state may take gigabytes.
Tensors Sample(const Tensors& state) {
  Tensors samples;
  for (const auto& [name, tensor] : state) {
    const int64_t step = (tensor.numel() / kSampledElements) | 1;  // Odd, to visit all columns.
    samples[name] = tensor.detach().flatten().slice(0, 0, std::nullopt, step).clone().cpu();
  }
  return samples;
}

absl::Status CompareStates(const Tensors& replayed, const Tensors& eager, const Tensors& start) {
  double error = 0;
  double change = 0;
  for (const auto& [name, tensor] : replayed) {
    const Tensor expected = eager.at(name).to(torch::kFloat64);
    const auto distance = [&](const Tensor& other) {
      return (other - expected).square().sum().item<double>();
    };
    const double own_error = distance(tensor);
    const double own_change = distance(start.at(name));
    // Weights move too little in a warm-up to show in the sums, so one that stays put is named.
    const bool stayed = tensor.numel() >= kFewElements && own_change > 0 && own_error == own_change;
    if (stayed || (!tensor.is_floating_point() && own_error > 0)) {
      return absl::InternalError(name + " differs between a replay and an eager update");
    }
    if (!tensor.is_floating_point()) continue;
    error += own_error;
    change += own_change;
  }
  if (error <= kChangeTolerance * kChangeTolerance * change) return absl::OkStatus();
  return absl::InternalError("a replay changes the state otherwise than an eager update does");
}

// Graphs would go on without a tensor that they were not captured with.
void Feed(const Tensors& inputs, const Tensors& given) {
  for (const auto& [name, tensor] : given)
    TORCH_CHECK(inputs.contains(name), "the update was captured on a batch without ", name);
  CopyInto(inputs, given);
}

// Either tensor may be undefined, but only if the other is too.
void Feed(std::string_view name, const Tensor& input, const Tensor& given) {
  TORCH_CHECK(input.defined() == given.defined(), "the update was captured with other ", name);
  if (input.defined()) input.copy_(given);
}

}  // namespace

Updater::Updater(const Maker& make_trainer, nn::Collective& ranks, torch::Device device)
    : ranks_(ranks), device_(device), trainer_(make_trainer(recording_)) {}

nn::SeededNoise Updater::NoiseFor(const Batch& batch, uint64_t seed) const {
  const int64_t sequences = batch.rows.begin()->second.size(1);
  return {seed, ranks_.rank() * sequences, sequences, device_};
}

void Updater::Restore(const Arrays& state) {
  const absl::Status status = nn::Load(state, trainer_->state());
  TORCH_CHECK(status.ok(), status.message());
}

absl::Status Updater::Agree(const absl::Status& own) {
  const Tensor failed = ranks_.AllGather(torch::tensor(int64_t{!own.ok()}));
  if (!own.ok() || !failed.any().item<bool>()) return own;
  return absl::InternalError(
      absl::StrCat("a check failed on learner-", failed.argmax().item<int64_t>()));
}

absl::Status Updater::WarmUpAndVerify(const Batch& first, const Batch& second,
                                      const absl::Status& kernels, nn::GraphRecorder* recorder) {
  const Arrays start = nn::ToArrays(trainer_->state());
  absl::Status status = Agree(kernels);
  if (!status.ok()) {
    nn::fused::SetPath(nn::fused::Path::kPlain);
  } else if (recorder != nullptr) {
    status = TryGraphs(first, second, *recorder, start);
  }
  if (!status.ok()) {
    recording_.Clear();
    inputs_ = {};
    outputs_ = {};
  }
  if (!uses_graphs()) trainer_->Update(first, NoiseFor(first, 0));
  nn::AwaitRanks(device_);
  Restore(start);
  return status;
}

absl::Status Updater::TryGraphs(const Batch& first, const Batch& second,
                                nn::GraphRecorder& recorder, const Arrays& start) {
  const Tensors before = Sample(trainer_->state());
  // This update also lets libraries set up what they could not during a capture.
  noise_.emplace(NoiseFor(second, 1));
  const Tensors metrics = Clone(trainer_->Update(second, *noise_).metrics);
  nn::AwaitRanks(device_);
  const Tensors after = Sample(trainer_->state());

  // On other inputs, so that any that the graphs have frozen will show.
  inputs_ = {Clone(first.rows), Clone(first.states), Clone(first.importance),
             Clone(first.loss_mask)};
  noise_->Refill(NoiseFor(first, 0));
  const absl::Status captured = CatchExceptions([&] {
    recording_.Capture(recorder, [&] { outputs_ = trainer_->Update(inputs_, *noise_); });
    return absl::OkStatus();
  });
  DW_RETURN_IF_ERROR(Agree(Annotate(captured, "the update cannot be captured")));

  Restore(start);
  const Tensors replayed = Update(second, NoiseFor(second, 1)).metrics;
  nn::AwaitRanks(device_);
  absl::Status same = CompareMetrics(replayed, metrics);
  same.Update(CompareStates(Sample(trainer_->state()), after, before));
  return Agree(same);
}

Trainer::Result Updater::Update(const Batch& batch, const nn::Noise& noise) {
  if (!uses_graphs()) return trainer_->Update(batch, noise);
  Feed(inputs_.rows, batch.rows);
  Feed(inputs_.states, batch.states);
  Feed("importance weights", inputs_.importance, batch.importance);
  Feed("masked rows", inputs_.loss_mask, batch.loss_mask);
  noise_->Refill(noise);
  recording_.Replay();
  return {Clone(outputs_.metrics), Clone(outputs_.states), Clone(outputs_.priorities)};
}

}  // namespace dreamweir::agents
