// The pieces of DreamerV3's loss and optimizer, one at a time.
#include "common/agents/dreamer_v3/losses.h"
#include "common/nn/laprop.h"
#include "common/nn/symlog.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

namespace dreamer = agents::dreamer_v3;

dreamer::Spec Defaults() { return TinySpec().agent().dreamer_v3(); }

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
  ForEachCase("symlog_twohot", NamedLike("twohot_official"), [](const Case& one) {
    const Tensor logits = one.Input("logits");
    const nn::TwoHot two_hot(logits.size(-1), logits.options());
    one.Expect("bins", two_hot.bins());
    one.Expect("mean", two_hot.Mean(logits));
    one.Expect("loss", two_hot.Loss(logits, {{one.Input("target")}}));
    EXPECT_EQ(two_hot.Mean(torch::zeros_like(logits)).abs().max().item<double>(), 0);

    const Tensor encoding = torch::zeros(logits.sizes(), torch::kFloat64);
    for (int64_t row = 0; const Json& sparse : one.expected.at("encoding")) {
      encoding[row++].index_add_(0, ToTensor(sparse.at("index"), torch::kInt64),
                                 ToTensor(sparse.at("weight")));
    }
    EXPECT_TRUE(CloseEach(two_hot.Encode(one.Input("target")), encoding, one.tolerance));
  });
}

TEST(FormulaReference, BalancedKl) {
  const auto per_step = [](const Case& one) { return one.inputs.at("clip") == "per_step"; };
  ForEachCase("kl_balance", per_step, [](const Case& one) {
    const Tensor posterior = one.Input("posterior_logits").requires_grad_();
    const Tensor prior = one.Input("prior_logits").requires_grad_();
    const nn::Categoricals stoch{prior.size(-2), prior.size(-1), one.Number("unimix")};
    const dreamer::KlLosses kl = dreamer::BalancedKl(stoch, posterior.flatten(-2),
                                                     prior.flatten(-2), one.Number("free_nats"));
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

TEST(FormulaReference, LambdaReturns) {
  ForEachCase("lambda_returns", NamedLike("v3"), [](const Case& one) {
    if (one.inputs.contains("discount")) {
      return one.Expect("returns", nn::LambdaReturns(one.Input("reward"), one.Input("discount"),
                                                     one.Input("value"), one.Number("lambda")));
    }
    dreamer::Spec spec = Defaults();
    spec.set_discount_horizon(1 / (1 - one.Number("gamma")));
    spec.set_lambda(one.Number("lambda"));
    Tensors rows;
    for (const char* name : {column::kReward, column::kIsLast, column::kIsTerminal})
      rows[name] = one.Input(name);
    one.Expect("returns", dreamer::ReplayReturns(spec, rows, one.Input("value")));
  });
}

TEST(FormulaReference, ReturnNormalizer) {
  const auto check = [](const Case& one) {
    v1::ReturnNormalizerSpec spec;
    spec.set_decay(one.Number("decay"));
    spec.set_low_percentile(100 * one.Number("percentile_low"));
    spec.set_high_percentile(100 * one.Number("percentile_high"));
    spec.set_floor(one.Number("limit"));
    nn::ReturnNormalizer normalizer(spec, one.type);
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
    dreamer::Spec spec = Defaults();
    spec.set_lambda(one.Number("lambda"));
    spec.set_entropy_scale(one.Number("entropy_weight"));
    spec.mutable_return_normalizer()->set_decay(one.Number("normalizer_decay"));
    const auto all_but_last = [&](const char* key) { return one.Input(key).slice(0, 0, -1); };
    const Tensor logits = all_but_last("policy_logits");
    const Tensor actions =
        torch::one_hot(all_but_last("action").to(torch::kInt64), logits.size(-1)).to(one.type);
    const nn::TwoHot two_hot(one.Input("value_logits").size(-1), one.type);
    const dreamer::Predictions predictions{
        one.Input("reward"), one.Input("continue_logit").sigmoid(),
        two_hot.Mean(one.Input("value_logits")), two_hot.Mean(one.Input("slow_value_logits"))};
    nn::ReturnNormalizer normalizer(spec.return_normalizer(), one.type);
    nn::Collective alone;
    const dreamer::BehaviourLosses losses = dreamer::ImaginationLosses(
        spec, two_hot, predictions, nn::ActionDistribution({{.location = logits}}), actions,
        all_but_last("value_logits"), normalizer, alone);
    one.Expect("returns", losses.returns);
    one.Expect("actor_loss", losses.actor.mean());
    one.Expect("critic_loss", losses.critic.mean());
  };
  ForEachCase("imagination_losses", NamedLike("v3_official"), check, 1e-5);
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
