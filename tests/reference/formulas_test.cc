// The pieces of the Dreamer family's losses and optimizer, one at a time.
#include "common/agents/dreamer/training/losses.h"
#include "common/nn/core/symlog.h"
#include "common/nn/optim/laprop.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

namespace dreamer = agents::dreamer;

// The recipe that a case's name begins with.
dreamer::Recipe RecipeFor(const Case& one) {
  const char* agent = one.name.starts_with("v2")        ? "agent.dreamer_v2={}"
                      : one.name.starts_with("v3_2023") ? "agent.dreamer_v3.recipe=2023"
                                                        : "agent.dreamer_v3={}";
  return dreamer::RecipeOf(TinySpec({"agent=null", agent}), {});
}

TEST(FormulaReference, SymlogAndItsLoss) {
  ForEachCase("symlog_twohot", NamedLike("sym"), [](const Case& one) {
    if (one.inputs.contains("prediction")) {
      return one.Expect("loss",
                        nn::SymlogSquaredError(one.Input("prediction"), one.Input("target")));
    }
    one.Expect("y", one.name.starts_with("symlog") ? nn::Symlog(one.Input("x"))
                                                   : nn::Symexp(one.Input("x")));
  });
}

TEST(FormulaReference, TwoHot) {
  ForEachCase("symlog_twohot", NamedLike("twohot"), [](const Case& one) {
    const Tensor logits = one.Input("logits");
    const nn::TwoHot two_hot(logits.size(-1), logits.options(),
                             one.name.starts_with("twohot_2023"));
    one.Expect("bins", two_hot.bins());
    one.Expect("mean", two_hot.Mean(logits));
    one.Expect("mean", two_hot.MeanWithGradient(logits));
    one.Expect("loss", two_hot.Loss(logits, {{one.Input("target")}}));
    EXPECT_LE(two_hot.Mean(torch::zeros_like(logits)).abs().max().item<double>(),
              one.name.starts_with("twohot_2023") ? 1e-5 : 0);

    const Tensor encoding = torch::zeros(logits.sizes(), torch::kFloat64);
    for (int64_t row = 0; const Json& sparse : one.expected.at("encoding")) {
      encoding[row++].index_add_(0, ToTensor(sparse.at("index"), torch::kInt64),
                                 ToTensor(sparse.at("weight")));
    }
    EXPECT_TRUE(CloseEach(two_hot.Encode(one.Input("target")), encoding, one.tolerance));
  });
}

TEST(FormulaReference, BalancedKl) {
  ForEachCase("kl_balance", NamedLike(""), [](const Case& one) {
    const Tensor posterior = one.Input("posterior_logits").requires_grad_();
    const Tensor prior = one.Input("prior_logits").requires_grad_();
    const nn::Categoricals stoch{prior.size(-2), prior.size(-1), one.Number("unimix")};
    dreamer::Recipe recipe = RecipeFor(one);
    recipe.latents = {stoch};
    recipe.free_nats = one.Number("free_nats");
    EXPECT_EQ(recipe.clips_mean_kl, one.inputs.at("clip") == "mean");
    nn::Collective alone;
    const dreamer::KlLosses kl =
        dreamer::BalancedKl(recipe, posterior.flatten(-2), prior.flatten(-2), alone);
    const Tensor loss = one.Number("dynamics_weight") * kl.dynamics.mean() +
                        one.Number("representation_weight") * kl.representation.mean();
    loss.backward();
    one.Expect("posterior_probs", stoch.Probabilities(posterior.flatten(-2)));
    one.Expect("kl", kl.kl);
    one.Expect("loss", loss);
    one.Expect("grad_posterior_logits", posterior.grad());
    one.Expect("grad_prior_logits", prior.grad());
  });
}

TEST(FormulaReference, Harmonizer) {
  ForEachCase("harmonizer", NamedLike(""), [](const Case& one) {
    const Tensor s = one.Input("s").requires_grad_();
    const Tensor loss = one.Input("loss").requires_grad_();
    const Tensor harmonized = dreamer::Harmonize(loss, s);
    harmonized.mean().backward();
    one.Expect("harmonized", harmonized);
    one.Expect("without_regularizer", harmonized - dreamer::Harmonize(0 * loss, s));
    one.Expect("mean", harmonized.mean());
    one.Expect("grad_s", s.grad());
    one.Expect("grad_loss", loss.grad());
  });
}

TEST(FormulaReference, LambdaReturns) {
  ForEachCase("lambda_returns", NamedLike("v2"), [](const Case& one) {
    one.Expect("returns", dreamer::OwnStepReturns(one.Input("reward"), one.Input("discount"),
                                                  one.Input("value"), one.Number("lambda")));
  });
  ForEachCase("lambda_returns", NamedLike("v3"), [](const Case& one) {
    if (one.inputs.contains("discount")) {
      return one.Expect("returns", rl::LambdaReturns(one.Input("reward"), one.Input("discount"),
                                                     one.Input("value"), one.Number("lambda")));
    }
    const dreamer::Recipe recipe{.discount = one.Number("gamma"), .lambda = one.Number("lambda")};
    Tensors rows;
    for (const char* name : {column::kReward, column::kIsLast, column::kIsTerminal})
      rows[name] = one.Input(name);
    one.Expect("returns", dreamer::ReplayReturns(recipe, rows, one.Input("value")));
  });
}

TEST(FormulaReference, ReturnNormalizer) {
  const auto check = [](const Case& one) {
    v1::ReturnNormalizerSpec spec;
    spec.set_decay(one.Number("decay"));
    spec.set_low_percentile(100 * one.Number("percentile_low"));
    spec.set_high_percentile(100 * one.Number("percentile_high"));
    spec.set_floor(one.Number("limit"));
    rl::ReturnNormalizer normalizer(spec, one.type);
    nn::Collective alone;
    for (size_t call = 0; const Json& returns : one.inputs.at("calls")) {
      normalizer.Update(ToTensor(returns, one.type), alone);
      one.Expect("low", normalizer.range()[0], one.expected.at("low").at(call));
      one.Expect("high", normalizer.range()[1], one.expected.at("high").at(call));
      one.Expect("scale", normalizer.Scale(), one.expected.at("scale").at(call++));
    }
  };
  ForEachCase("return_normalizer", NamedLike(""), check, 1e-5);
}

TEST(FormulaReference, ImaginationLosses) {
  const auto check = [](const Case& one) {
    dreamer::Recipe recipe = RecipeFor(one);
    recipe.lambda = one.Number("lambda");
    recipe.entropy_scale = one.Number("entropy_weight");
    recipe.discount = one.inputs.value("gamma", recipe.discount);
    recipe.reinforce = one.inputs.value("reinforce_mix", 1.0);
    recipe.normalizer.set_decay(one.inputs.value("normalizer_decay", 0.0));
    const bool is_v2 = recipe.bins == 0;
    const Tensor outputs = is_v2 ? one.Input("value").unsqueeze(-1) : one.Input("value_logits");
    if (!is_v2) recipe.bins = outputs.size(-1);
    const dreamer::Scalars scalars(recipe, one.type);
    const Tensor logits = one.Input("policy_logits").slice(0, 0, -1);
    const Tensor actions = one.Input("action").slice(0, 0, -1).to(torch::kInt64);
    const dreamer::Imagined imagined{
        .predictions = {one.Input("reward"), one.Input("continue_logit").sigmoid(),
                        is_v2 ? one.Input("target_value") : scalars.Mean(outputs),
                        is_v2 ? Tensor() : scalars.Mean(one.Input("slow_value_logits"))},
        .critic_outputs = outputs.slice(0, 0, -1),
        .policy = nn::ActionDistribution({{.location = logits}}),
        .actions = torch::one_hot(actions, logits.size(-1)).to(one.type)};
    rl::ReturnNormalizer normalizer(recipe.normalizer, one.type);
    nn::Collective alone;
    const dreamer::ActorCriticTerms losses = dreamer::ImaginationLosses(
        recipe, scalars, imagined,
        one.inputs.contains("start_is_terminal") ? one.Input("start_is_terminal") : Tensor(),
        normalizer, alone);
    one.Expect("returns", losses.returns);
    one.Expect("actor_loss", losses.actor.mean());
    one.Expect("critic_loss", losses.critic.mean());
  };
  ForEachCase("imagination_losses", NamedLike(""), check, 1e-5);
}

TEST(FormulaReference, LaPropWithAdaptiveClipping) {
  ForEachCase("laprop_agc", NamedLike(""), [](const Case& one) {
    v1::LaPropSpec spec;
    spec.set_learning_rate(one.Number("learning_rate"));
    spec.set_agc(one.Number("agc"));
    spec.set_agc_min_norm(one.Number("agc_min_norm"));
    spec.set_beta1(one.Number("beta1"));
    spec.set_beta2(one.Number("beta2"));
    spec.set_eps(one.Number("eps"));
    Tensors parameters;
    for (const auto& [name, values] : one.inputs.at("parameters").items()) {
      parameters[name] = ToTensor(values, one.type).requires_grad_();
    }
    const nn::FlatParameters flat(parameters);
    nn::LaProp optimizer(spec, flat);
    for (size_t step = 0; step < one.inputs.at("gradients").size(); ++step) {
      for (const auto& [name, tensor] : parameters) {
        tensor.grad().copy_(ToTensor(one.inputs.at("gradients").at(step).at(name)));
      }
      optimizer.Step();
      for (const auto& [name, tensor] : parameters) {
        one.Expect("gradient " + name, tensor.grad(),
                   one.expected.at("clipped_gradients").at(step).at(name));
        one.Expect(name, tensor, one.expected.at("parameters").at(step).at(name));
      }
    }
  });
}

}  // namespace
}  // namespace dreamweir::test
