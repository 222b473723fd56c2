#include "common/dreams/diffusion/reward_end.h"

namespace dreamweir::dreams::diffusion {
namespace {

constexpr int64_t kRewardBins = 255;

int64_t Features(const v1::UnetSpec& spec, const Shape& image) {
  const int64_t cell = int64_t{1} << (spec.widths_size() - 1);
  return (image[0] + cell - 1) / cell * ((image[1] + cell - 1) / cell) * *spec.widths().rbegin();
}

}  // namespace

Tensor CrossEntropy(const Tensor& logits, const Tensor& classes) {
  return -logits.log_softmax(-1).gather(-1, classes.unsqueeze(-1)).squeeze(-1);
}

Tensor SampleClass(const Tensor& logits, const nn::Noise& noise, std::string_view name) {
  return (logits + noise.Generate(name, nn::Noise::Kind::kGumbel, {}, logits.size(-1))).argmax(-1);
}

RewardEnd::RewardEnd(const nn::Scope& scope, const v1::RewardEndSpec& spec, const Shape& image,
                     int64_t action_width)
    : action_rows_(scope.Random("act_emb.weight", {action_width, spec.network().condition()}, 1)),
      first_(scope / "encoder.conv_in", 2 * image[2], spec.network().widths(0), 3),
      descent_(scope / "encoder", scope / "encoder.blocks",
               scope / "encoder.blocks" / spec.network().widths_size(), spec.network()),
      memory_(scope / "lstm", Features(spec.network(), image), spec.memory_size(), "_l0"),
      hidden_(scope / "head.0", spec.memory_size(), spec.memory_size()),
      logits_(scope / "head.2", spec.memory_size(), spec.signs() ? 5 : 2, 1, /*has_bias=*/false) {
  if (spec.signs()) return;
  // From zeros, the outer bins stay equally likely on both sides, and cancel in the mean.
  reward_logits_.emplace(scope / "reward", spec.memory_size(), kRewardBins, /*gain=*/0);
  two_hot_.emplace(kRewardBins, torch::dtype(torch::kFloat32).device(scope.device()));
}

Tensor RewardEnd::RewardLoss(const Tensor& logits, const Tensor& rewards) const {
  if (two_hot_) return two_hot_->Loss(logits.to(torch::kFloat32), {{rewards}});
  return CrossEntropy(logits, rewards.sign().to(torch::kInt64) + 1);
}

Tensor RewardEnd::Reward(const Tensor& logits, const nn::Noise& noise) const {
  if (two_hot_) return two_hot_->Mean(logits.to(torch::kFloat32));
  return SampleClass(logits, noise, "reward") - 1.0;
}

RewardEnd::Prediction RewardEnd::operator()(nn::ImageEngine& engine, const Tensor& frames,
                                            const Tensor& actions, const Tensor& forgets,
                                            const Tensor& state) const {
  const Tensor pairs = torch::cat({frames.slice(0, 0, -1), frames.slice(0, 1)}, -1).flatten(0, 1);
  const Tensor features =
      InGroups(engine, pairs, actions.flatten(0, 1).mm(action_rows_),
               [&](const Tensor& images, const Tensor& condition) {
                 return nn::FlattenImages(
                     descent_(engine, engine.Convolve(first_, images), condition, nullptr));
               });
  const Tensor states = memory_(features.unflatten(0, forgets.sizes()), forgets, state);
  const Tensor hidden = torch::silu(hidden_(states.narrow(-1, 0, memory_.size())));
  const Tensor logits = logits_(hidden);
  if (reward_logits_) return {(*reward_logits_)(hidden), logits, states};
  return {logits.narrow(-1, 0, 3), logits.narrow(-1, 3, 2), states};
}

}  // namespace dreamweir::dreams::diffusion
