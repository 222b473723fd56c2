#include <ATen/record_function.h>

#include "common/agents/dreamer/networks/rssm.h"

namespace dreamweir::agents::dreamer {
namespace {

class BlockRssm final : public Rssm {
 public:
  BlockRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens, int64_t action_width)
      : Rssm(scope, recipe), deter_(recipe.deter) {
    const int64_t width = recipe.core_width;
    const int64_t blocks = recipe.blocks;
    const double eps = recipe.norm_eps;
    core_.stoch = latents().shape;
    core_.embed_deter = nn::Layer::Hidden(scope / "embed_deter", deter_, width, eps);
    core_.embed_stoch = nn::Layer::Hidden(scope / "embed_stoch", latents().size(), width, eps);
    embed_action_ = nn::Layer::Hidden(scope / "embed_action", action_width, width, eps);
    core_.mix_embeddings.bfloat16 = scope.bfloat16();
    core_.mix_deter = nn::Layer::Hidden(scope / "recurrent" / 0, deter_ + blocks * 3 * width,
                                        deter_, eps, blocks);
    for (int i = 1; i < recipe.layers.recurrent(); ++i) {
      core_.deeper.layers.push_back(
          nn::Layer::Hidden(scope / "recurrent" / i, deter_, deter_, eps, blocks));
    }
    core_.gates = nn::Layer::Linear(scope / "gates", deter_, 3 * deter_, 1, blocks);
    core_.posterior = MakePosterior(scope, recipe, tokens);
  }

  nn::Posterior Observe(const nn::Latent& initial, const Tensor& tokens, const Tensor& actions,
                        const Tensor& is_first, const nn::Noise& noise) const override {
    RECORD_USER_SCOPE("scan");
    const Tensor keep = (is_first == 0).to(actions.scalar_type());
    const nn::Layer& first = core_.posterior.layers[0];
    const nn::Layer from_tokens{.weight = first.weight.slice(0, deter_),
                                .bfloat16 = first.bfloat16};
    return Cut().Observe(initial,
                         {.action = Embed(actions * keep.unsqueeze(-1)),
                          .observation = from_tokens(tokens),
                          .keep = keep,
                          .uniform = latents().GenerateNoise(noise, "posterior", {keep.size(0)})});
  }

  Tensor Advance(const nn::Latent& state, const Tensor& action) const override {
    return Cut().Step(state.deter, latents().Vector(state.sample), Embed(action));
  }

 private:
  void AdvanceInto(const nn::Latent& state, const Tensor& action,
                   const Tensor& next) const override {
    Cut().Advance(state, Embed(action), next);
  }

  // Returns core_ with its weights sliced into the parts that the loop needs. Each slice is a node
  // of the current autograd graph, so it cannot be cached.
  nn::RssmCore Cut() const {
    nn::RssmCore core = core_;
    const int64_t own = deter_ / core.mix_deter.blocks;
    core.mix_embeddings.weight = core_.mix_deter.weight.slice(0, own);
    core.mix_deter.weight = core_.mix_deter.weight.slice(0, 0, own);
    core.posterior.layers[0].weight = core_.posterior.layers[0].weight.slice(0, 0, deter_);
    return core;
  }

  Tensor Embed(const Tensor& actions) const { return embed_action_(actions.clamp(-1, 1)); }

  int64_t deter_;
  nn::RssmCore core_;
  nn::Layer embed_action_;
};

}  // namespace

std::unique_ptr<Rssm> MakeBlockRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens,
                                    int64_t action_width) {
  return std::make_unique<BlockRssm>(scope, recipe, tokens, action_width);
}

}  // namespace dreamweir::agents::dreamer
