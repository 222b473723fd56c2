#include "tests/support/model_free.h"

#include "common/agents/model_free/optimizer.h"
#include "common/agents/r2d2/q_learning.h"
#include "common/nn/distributions/action_head.h"
#include "common/nn/distributions/categorical.h"
#include "common/replay/selectors/selector.h"
#include "common/rl/advantages.h"
#include "common/rl/importance.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

namespace r2d2 = agents::r2d2;

constexpr double kR2d2Tolerance = 1e-6;

rl::Steps StepsOf(const Case& c) {
  return {c.Input("reward"), c.Number("gamma") * (1 - c.Input("done")), c.Input("done") >= 0};
}

Tensor ValuesOf(const Case& c) {
  return torch::cat({c.Input("value"), c.Input("bootstrap_value").unsqueeze(0)});
}

// A column of the transition layout, as the rows that the steps lead to have it.
Tensor OnArrival(const Tensor& column) {
  return torch::cat({torch::zeros_like(column.slice(0, 0, 1)), column.slice(0, 0, -1)});
}

TEST(ModelFreeReferenceTest, Gae) {
  ForEachCase("gae", NamedLike(""), [](const Case& c) {
    const Tensor advantages = rl::Gae(StepsOf(c), ValuesOf(c), c.Number("lambda"));
    c.Expect("advantage", advantages);
    c.Expect("returns", advantages + c.Input("value"));
    c.Expect("valid", r2d2::QMask({}, OnArrival(c.Input("done")) == 0).to(c.type));
  });
}

TEST(ModelFreeReferenceTest, VTrace) {
  ForEachCase("vtrace", NamedLike(""), [](const Case& c) {
    const auto log_probability = [&](const std::string& key) {
      const Tensor logits = c.Input(key);
      return nn::ActionDistribution({{logits}})
          .LogProbability(nn::OneHot(c.Input("action").unsqueeze(-1), logits.size(-1), c.type));
    };
    v1::VTraceSpec spec;
    spec.set_rho_clip(c.Number("rho_clip"));
    spec.set_c_clip(c.Number("c_clip"));
    spec.set_policy_rho_clip(c.Number("pg_rho_clip"));
    spec.set_lambda(1);
    const Tensor log_ratios =
        log_probability("target_logits") - log_probability("behaviour_logits");
    const rl::VTrace got = rl::ComputeVTrace(spec, StepsOf(c), ValuesOf(c), log_ratios);
    c.Expect("log_rho", log_ratios);
    c.Expect("vs", got.values);
    c.Expect("pg_advantage", got.advantages);
  });
}

TEST(ModelFreeReferenceTest, ValueRescaling) {
  ForEachCase("r2d2", NamedLike("rescale"),
              [](const Case& c) { c.Expect("y", r2d2::Rescale(c.Input("x"), c.Number("eps"))); });
  ForEachCase(
      "r2d2", NamedLike("inverse_rescale"),
      [](const Case& c) { c.Expect("y", r2d2::Unscale(c.Input("x"), c.Number("eps"))); },
      kR2d2Tolerance);
}

TEST(ModelFreeReferenceTest, R2d2LossGradientAndPriorities) {
  ForEachCase(
      "r2d2", NamedLike("loss"),
      [](const Case& c) {
        v1::R2D2Spec spec;
        spec.set_rescale_eps(c.Number("eps"));
        spec.set_priority_max_share(c.Number("eta"));
        spec.set_double_q(c.inputs.at("double_q"));
        const int64_t burn_in = c.inputs.at("burn_in");
        const int64_t length = c.inputs.at("length");
        const auto warm = [&](const std::string& key) { return c.Input(key).slice(0, burn_in); };
        // Only the steps up to the first end count, so the row after it can be the episode's last.
        const Tensor ends = OnArrival(warm("done"));
        const rl::NStepReturns returns =
            rl::ComputeNStepReturns({{column::kReward, OnArrival(warm("reward"))},
                                     {column::kIsLast, ends},
                                     {column::kIsTerminal, ends}},
                                    c.inputs.at("n"), c.Number("gamma"));

        const Tensor leaf = c.Input("q_online").requires_grad_();
        const Tensor q = leaf.slice(0, burn_in);
        const Tensor chosen =
            q.gather(-1, warm("action").to(torch::kInt64).unsqueeze(-1)).squeeze(-1);
        const Tensor errors =
            r2d2::QTargets(spec, returns, r2d2::BootstrapValues(spec, q, warm("q_target"))) -
            chosen.slice(0, 0, length);
        const Tensor mask = r2d2::QMask(spec, ends.slice(0, 0, length) == 0);
        nn::Collective alone;
        const agents::model_free::Optimizer optimizer(
            {}, TinySpec().learners(), {{"unused", torch::zeros(1).requires_grad_()}}, alone);
        const Tensor loss =
            (r2d2::QLoss(errors, c.Input("importance_weight")) * optimizer.MeanWeights(mask)).sum();
        loss.backward();
        c.Expect("loss", loss.detach());
        c.Expect("abs_td_error", errors.detach().abs() * mask);
        c.Expect("priority", r2d2::QPriorities(spec, errors, mask));
        c.Expect("grad_q_online", leaf.grad());
      },
      kR2d2Tolerance);
}

TEST(ModelFreeReferenceTest, PrioritizedSampling) {
  ForEachCase(
      "r2d2", NamedLike("sampling"),
      [](const Case& c) {
        replay::Ring ring;
        const replay::Selector selector({replay::Selector::Kind::kPrioritized, c.Number("alpha")},
                                        ring);
        std::vector<double> weights;
        for (const float priority : c.inputs.at("priority"))
          weights.push_back(selector.WeightFor(priority));
        const double mass = std::reduce(weights.begin(), weights.end());
        std::vector<double> sampled;
        for (const int index : c.inputs.at("sampled")) sampled.push_back(weights[index] / mass);
        nn::Collective alone;
        c.Expect("probability", torch::tensor(weights, torch::kFloat64) / mass);
        c.Expect("importance_weight", rl::ImportanceWeights(sampled, c.Number("beta"), alone));
      },
      kR2d2Tolerance);
}

}  // namespace
}  // namespace dreamweir::test
