#include "common/agents/dreamer/planner.h"

#include <absl/strings/str_cat.h>

namespace dreamweir::agents::dreamer {

Tensor CrossEntropyMethod(const v1::PlannerSpec& spec, const nn::ActionCodec& codec,
                          PlanScorer score, const nn::Noise& noise, const Tensor& legal) {
  const Tensor& is_continuous = codec.is_continuous();
  // For a discrete action, the mean of its one-hot vectors gives the frequency of each class.
  Tensor mean = (~is_continuous).to(torch::kFloat32);
  Tensor deviation = torch::ones_like(mean);
  for (int round = 0; round < spec.iterations(); ++round) {
    const auto draw = [&](const char* name, nn::Noise::Kind kind) {
      return noise.Generate(absl::StrCat(name, round), kind, {spec.horizon(), spec.candidates()},
                            codec.width());
    };
    Tensor drawn =
        torch::where(is_continuous, mean + deviation * draw("plans/", nn::Noise::Kind::kNormal),
                     mean.log() + draw("choices/", nn::Noise::Kind::kGumbel));
    if (legal.defined())
      drawn = torch::cat({drawn.slice(0, 0, 1).where(legal, nn::kIllegalLogit), drawn.slice(0, 1)});
    const Tensor plans = codec.Nearest(drawn);
    const Tensor best = std::get<1>(score(plans, round).topk(spec.elites(), 0));
    const Tensor elites = plans.take_along_dim(best.unsqueeze(0).unsqueeze(-1), 1);
    mean = elites.mean(1, /*keepdim=*/true);
    deviation = (elites - mean).square().mean(1, /*keepdim=*/true).sqrt();
  }
  return codec.Nearest(mean[0][0]);
}

Tensor Plan(const v1::PlannerSpec& spec, const ActingModel& model, const nn::Latent& state,
            const Tensor& legal, const nn::Noise& noise) {
  const auto score = [&](const Tensor& plans, int round) {
    const Tensor draws = model.recipe.latents.GenerateNoise(noise, absl::StrCat("futures/", round),
                                                            {spec.horizon(), spec.candidates()});
    const nn::Latent now{state.deter.repeat({spec.candidates(), 1}),
                         state.sample.repeat({spec.candidates(), 1})};
    const Tensor total = now.deter.new_zeros(now.deter.size(0));
    const Tensor alive = torch::ones_like(total);
    for (int step = 0; step < spec.horizon(); ++step) {
      model.rssm->Imagine(now, plans[step].flatten(0, 1), draws[step].flatten(0, 1), now);
      total.addcmul_(alive, model.Reward(now));
      alive.mul_(model.Continuation(now));
    }
    return total.view({spec.candidates(), -1});
  };
  return CrossEntropyMethod(spec, model.actions, score, noise, legal);
}

}  // namespace dreamweir::agents::dreamer
