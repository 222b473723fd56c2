#include <ATen/record_function.h>

#include "common/agents/dreamer/networks/rssm.h"
#include "common/nn/layers/loop.h"

namespace dreamweir::agents::dreamer {
namespace {

// The action and the latents pass through hidden layers into a GRU of one block.
class DenseRssm final : public Rssm {
 public:
  DenseRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens, int64_t action_width)
      : Rssm(scope, recipe),
        embed_(nn::Mlp::Hidden(scope / "embed", action_width + latents().size(), recipe.core_width,
                               recipe.layers.recurrent(), recipe.norm_eps)),
        posterior_(MakePosterior(scope, recipe, tokens)) {
    const int64_t deter = recipe.deter;
    if (recipe.core == Core::kGru) {
      gates_ = nn::Layer::Linear(scope / "gates", recipe.core_width, 3 * deter);
      own_gates_ = nn::Layer::Linear(scope / "own_gates", deter, 3 * deter);
    } else {
      gates_ = nn::Layer::Hidden((scope / "gates").With(nn::Activation::kLayerNormSilu),
                                 deter + recipe.core_width, 3 * deter, recipe.norm_eps);
    }
    if (recipe.learned_start) start_ = scope.Constant("start", deter, 0);
  }

  nn::Posterior Observe(const nn::Latent& initial, const Tensor& tokens, const Tensor& actions,
                        const Tensor& is_first, const nn::Noise& noise) const override {
    RECORD_USER_SCOPE("scan");
    const Tensor starts = (is_first != 0).unsqueeze(-1);
    const Tensor taken = actions.masked_fill(starts, 0);
    const Tensor draws = latents().GenerateNoise(noise, "posterior", {starts.size(0)});
    const nn::Latent start = Start(initial.deter);
    DenseRssm loop = *this;
    nn::PrepareForLoop({&loop.gates_, &loop.own_gates_}, {&loop.embed_, &loop.posterior_},
                       tokens.size(0), tokens.size(1));
    std::vector<Tensor> deters, samples, parameters, vectors;
    Tensor deter = initial.deter;
    Tensor vector = latents().Vector(initial.sample);
    for (int64_t t = 0; const Tensor& seen : tokens.to(deter.scalar_type()).unbind()) {
      deter = deters.emplace_back(loop.Advance({torch::where(starts[t], start.deter, deter),
                                                torch::where(starts[t], start.sample, vector)},
                                               taken[t]));
      std::tie(samples.emplace_back(), vector) = latents().SampleWithGradient(
          parameters.emplace_back(loop.posterior_(deter, seen)), draws[t++]);
      vectors.push_back(vector);
    }
    return {{torch::stack(deters), torch::stack(samples)},
            torch::stack(parameters),
            torch::stack(vectors)};
  }

  Tensor Advance(const nn::Latent& state, const Tensor& action) const override {
    const Tensor input = embed_(action / action.detach().abs().clamp_min(1), state.sample);
    if (own_gates_.weight.defined()) {
      const std::vector<Tensor> outer = gates_(input).chunk(3, -1);
      const std::vector<Tensor> own = own_gates_(state.deter).chunk(3, -1);
      const Tensor candidate = outer[1].addcmul((outer[0] + own[0]).sigmoid(), own[1]).tanh();
      return state.deter.lerp(candidate, (outer[2] + own[2]).sigmoid());
    }
    const nn::Layer product{
        .weight = gates_.weight, .bfloat16 = gates_.bfloat16, .product = gates_.product};
    const Tensor projected = product(state.deter, input).to(state.deter.scalar_type());
    return nn::GruUpdate(
        gates_, torch::layer_norm(projected, gates_.scale.sizes(), gates_.scale, {}, gates_.eps),
        state.deter);
  }

 private:
  // Returns the state that an episode starts from, with the latents as floats.
  nn::Latent Start(const Tensor& like) const {
    if (!start_.defined()) return {like.new_zeros({}), like.new_zeros({})};
    const Tensor deter = start_.tanh().unsqueeze(0);
    const torch::NoGradGuard no_grad;
    return {deter, latents().Vector(latents().Distribution(Prior(deter)).argmax(-1))};
  }

  nn::Mlp embed_, posterior_;
  // These compute the reset, candidate and update gates. Only Core::kGru has own_gates_, which
  // computes the state's share separately.
  nn::Layer gates_, own_gates_;
  Tensor start_;
};

}  // namespace

std::unique_ptr<Rssm> MakeDenseRssm(const nn::Scope& scope, const Recipe& recipe, int64_t tokens,
                                    int64_t action_width) {
  return std::make_unique<DenseRssm>(scope, recipe, tokens, action_width);
}

}  // namespace dreamweir::agents::dreamer
