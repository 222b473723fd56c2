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
    const Parts parts = Cut();
    return parts.core.Observe(
        initial, {.action = Embed(actions * keep.unsqueeze(-1)),
                  .observation = parts.from_tokens(tokens),
                  .keep = keep,
                  .uniform = latents().GenerateNoise(noise, "posterior", {keep.size(0)})});
  }

  Tensor Advance(const nn::Latent& state, const Tensor& action) const override {
    return Cut().core.Step(state.deter, latents().Vector(state.sample), Embed(action));
  }

 private:
  void AdvanceInto(const nn::Latent& state, const Tensor& action,
                   const nn::Latent& next) const override {
    Cut().core.Advance(state, Embed(action), next);
  }

  struct Parts {
    nn::RssmCore core;
    nn::Layer from_tokens;  // This is the rest of the posterior's first product.
  };

  // Returns core_ with its weights split into the parts that the loop needs. Each split is a node
  // of the current autograd graph, so it cannot be cached.
  Parts Cut() const {
    const auto split_off = [](Tensor& weight, int64_t rows) {
      const std::vector<Tensor> both = weight.split_with_sizes({rows, weight.size(0) - rows});
      weight = both[0];
      return both[1];
    };
    Parts parts{core_, {.bfloat16 = core_.gates.bfloat16}};
    nn::RssmCore& core = parts.core;
    core.mix_embeddings.weight = split_off(core.mix_deter.weight, deter_ / core.mix_deter.blocks);
    parts.from_tokens.weight = split_off(core.posterior.layers[0].weight, deter_);
    return parts;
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
