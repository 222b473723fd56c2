#include "common/dreams/diffusion/reward_end.h"

namespace dreamweir::dreams::diffusion {
namespace {

int64_t Features(const v1::UnetSpec& spec, const Shape& image) {
  const int64_t cell = int64_t{1} << (spec.widths_size() - 1);
  return (image[0] + cell - 1) / cell * ((image[1] + cell - 1) / cell) * *spec.widths().rbegin();
}

}  // namespace

RewardEnd::RewardEnd(const nn::Scope& scope, const v1::RewardEndSpec& spec, const Shape& image,
                     int64_t action_width)
    : action_rows_(scope.Random("act_emb.weight", {action_width, spec.network().condition()}, 1)),
      first_(scope / "encoder.conv_in", 2 * image[2], spec.network().widths(0), 3),
      descent_(scope / "encoder", scope / "encoder.blocks",
               scope / "encoder.blocks" / spec.network().widths_size(), spec.network()),
      memory_(scope / "lstm", Features(spec.network(), image), spec.memory_size(), "_l0"),
      hidden_(scope / "head.0", spec.memory_size(), spec.memory_size()),
      logits_(scope / "head.2", spec.memory_size(), 5, 1, /*has_bias=*/false) {}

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
  const Tensor logits = logits_(torch::silu(hidden_(states.narrow(-1, 0, memory_.size()))));
  return {logits.narrow(-1, 0, 3), logits.narrow(-1, 3, 2), states};
}

}  // namespace dreamweir::dreams::diffusion
