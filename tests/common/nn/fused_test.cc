// Each fused operation against its plain twin, in values and gradients, on each instruction set.
#include <ATen/Parallel.h>
#include <torch/optim/adam.h>

#include "common/agents/dreamer/networks/rssm.h"
#include "common/nn/distributions/action_head.h"
#include "common/nn/distributions/two_hot.h"
#include "common/nn/kernels/arithmetic.h"
#include "common/nn/kernels/cpu/product.h"
#include "common/nn/layers/convolution.h"
#include "common/nn/layers/recurrent_core.h"
#include "common/nn/optim/adam.h"
#include "common/nn/optim/laprop.h"
#include "common/rl/policy_loss.h"
#include "tests/support/model_free.h"

namespace dreamweir::test {
namespace {

// `operation`'s outputs, and the gradients of a random mixture of them with respect to `leaves`.
template <typename Operation>
Tensors ValuesAndGradients(const Tensors& leaves, Operation operation) {
  Tensors results = operation();
  torch::manual_seed(1);
  Tensor mixture = torch::zeros({});
  for (const auto& [name, output] : results) {
    if (output.requires_grad()) mixture = mixture + (output * torch::randn(output.sizes())).sum();
  }
  for (const auto& [name, leaf] : leaves) leaf.mutable_grad() = Tensor();
  if (!leaves.empty()) mixture.backward();
  for (const auto& [name, leaf] : leaves) {
    if (leaf.grad().defined()) results["gradient of " + name] = leaf.grad();
  }
  return results;
}

template <typename Operation>
void ExpectTwinsAgree(const Tensors& leaves, Operation operation) {
  const auto run = [&] { return ValuesAndGradients(leaves, operation); };
  const Tensors plain = OnPath(nn::fused::Path::kPlain, run);
  for (const int threads : {1, 3}) {
    at::set_num_threads(threads);
    for (const auto path : AllPaths())
      OnPath(path, [&] { EXPECT_TRUE(CloseOverall(run(), plain)); });
  }
}

class FusedTest : public ::testing::Test {
 protected:
  FusedTest() { torch::manual_seed(0); }

  Tensor Input(const std::string& name, torch::IntArrayRef shape) {
    return leaves_[name] = torch::randn(shape).requires_grad_();
  }
  void ExpectAgreement(const std::function<Tensor()>& operation) {
    Perturb(leaves_, 0);
    ExpectTwinsAgree(leaves_, [&] { return Tensors{{"output", operation()}}; });
    leaves_.clear();
  }

  Tensors leaves_;
  nn::Scope scope_{leaves_, 0};
};

TEST_F(FusedTest, ExpIsAccurateOverItsRange) {
  double worst = 0;
  for (int i = -87'000; i <= 87'000; ++i) {
    const float x = static_cast<float>(i) / 1000;
    worst = std::max(worst, std::abs(nn::fused::Exp(x) / std::exp(double{x}) - 1));
  }
  EXPECT_LT(worst, 2e-7);
  EXPECT_TRUE(std::isnan(nn::fused::Exp(NAN)));
}

TEST_F(FusedTest, TanhAndLogAreAccurateOverTheirRanges) {
  double worst_tanh = 0;
  double worst_log = 0;
  for (int i = -80'000; i <= 80'000; ++i) {
    const float x = std::exp((static_cast<float>(i) + 0.5f) / 1000);
    worst_tanh = std::max(worst_tanh, std::abs(nn::fused::Tanh(-x) / std::tanh(double{-x}) - 1));
    worst_log = std::max(worst_log, std::abs(nn::fused::Log(x) / std::log(double{x}) - 1));
  }
  EXPECT_LT(worst_tanh, 5e-7);
  EXPECT_LT(worst_log, 3e-7);
  EXPECT_EQ(nn::fused::Log(1), 0);
  EXPECT_TRUE(std::isnan(nn::fused::Tanh(NAN)));
  EXPECT_TRUE(std::isnan(nn::fused::Log(NAN)));
}

TEST_F(FusedTest, ProductsCoverEveryRemainderOfATile) {
  using nn::fused::AsMatrix;
  for (const auto path : AllPaths()) {
    for (const int64_t rows : {1, 5, 6, 7, 8, 13, 14, 200}) {
      for (const int64_t columns : {1, 7, 8, 16, 17, 47, 64, 65, 130}) {
        const Tensor a = torch::randn({rows, 19});
        const Tensor b = torch::randn({19, columns});
        const Tensor before = torch::randn({rows, columns});
        const Tensor out = before.clone();
        OnPath(path, [&] {
          nn::fused::Product(AsMatrix(a), AsMatrix(b), AsMatrix(out), nn::fused::Write::kAdd);
          EXPECT_TRUE(CloseOverall(out, before + a.mm(b))) << rows << "x" << columns;
        });
      }
    }
  }
}

TEST_F(FusedTest, AWeightThatMetNoRowsHasNoGradient) {
  using nn::fused::AsMatrix;
  const Tensor input = torch::empty({0, 19});
  const Tensor output = torch::empty({0, 7});
  const Tensor weight = torch::ones({19, 7});
  nn::fused::Product(AsMatrix(input), AsMatrix(weight), AsMatrix(output));
  nn::fused::WeightGradient(AsMatrix(input), AsMatrix(output), 1, AsMatrix(weight));
  EXPECT_FALSE(weight.any().item<bool>());
}

TEST_F(FusedTest, ProductsCoverSeveralBlocksOnEachAxis) {
  using nn::fused::AsMatrix;
  for (const auto& [rows, depth, columns] :
       std::vector<std::array<int64_t, 3>>{{1100, 70, 531}, {31, 1031, 203}, {16, 300, 48}}) {
    const Tensor a = torch::randn({rows, depth});
    const Tensor b = torch::randn({depth, columns});
    const Tensor product = a.mm(b);
    for (const auto path : AllPaths()) {
      const Tensor out = torch::full_like(product, NAN);
      const Tensor gradient = torch::full_like(b, NAN);
      OnPath(path, [&] {
        nn::fused::Product(AsMatrix(a), AsMatrix(b), AsMatrix(out));
        nn::fused::WeightGradient(AsMatrix(a), AsMatrix(product), 1, AsMatrix(gradient));
        EXPECT_TRUE(CloseOverall(out, product)) << rows;
        EXPECT_TRUE(CloseOverall(gradient, a.t().mm(product))) << rows;
      });
    }
  }
}

// A processor without the instructions takes the plain path, which the other tests cover.
TEST_F(FusedTest, Bfloat16LayersRoundOnlyTheOperandsOfTheirProducts) {
  const auto rounded = [](const Tensor& x) {
    return x.detach().to(torch::kBFloat16).to(torch::kFloat32);
  };
  const bool is_fused = nn::fused::HasBfloat16Products();
  for (const auto& [rows, in, out] : std::vector<std::array<int64_t, 3>>{
           {1, 1, 1}, {5, 19, 47}, {8, 32, 64}, {16, 49, 17}, {1101, 70, 531}, {33, 1031, 203}}) {
    const Tensor x = torch::randn({rows, in}).requires_grad_();
    const nn::Layer layer{.weight = torch::randn({in, out}).requires_grad_(), .bfloat16 = true};
    const Tensor incoming = torch::randn({rows, out});
    const Tensor y = layer(x);
    y.backward(incoming.to(y.scalar_type()));
    const Tensors got = {{"y", y.to(torch::kFloat32)}, {"x", x.grad()}, {"w", layer.weight.grad()}};
    EXPECT_TRUE(CloseOverall(got,
                             {{"y", rounded(x).mm(rounded(layer.weight))},
                              {"x", rounded(incoming).mm(rounded(layer.weight).t())},
                              {"w", rounded(x).t().mm(rounded(incoming))}},
                             is_fused ? 1e-5 : 2e-2))
        << rows << "x" << in << "x" << out;
  }
}

TEST_F(FusedTest, PoolingAfterAConvolution) {
  // The second is taken in two groups.
  for (const auto& [count, side, channels] :
       std::vector<std::array<int64_t, 3>>{{3, 6, 19}, {36, 64, 32}}) {
    const nn::Convolution convolution(scope_ / channels, 1, channels, 1);
    const Tensor images = Input("images", {count, side, side - 2, 1});
    ExpectAgreement([&] { return convolution.ConvMaxPool(images); });
  }
}

TEST_F(FusedTest, Layers) {
  for (const auto& [rows, in, out, blocks] :
       std::vector<std::array<int64_t, 4>>{{1, 1, 3, 1},
                                           {7, 13, 19, 1},
                                           {450, 64, 64, 1},
                                           {9, 24, 36, 4},
                                           {40, 1100, 300, 1},
                                           {5, 2400, 1200, 4}}) {
    SCOPED_TRACE(absl::StrCat(rows, "x", in, "x", out, " in ", blocks));
    for (const bool hidden : {false, true}) {
      const nn::Layer layer = hidden ? nn::Layer::Hidden(scope_, in, out, 1e-4, blocks)
                                     : nn::Layer::Linear(scope_, in, out, 1, blocks);
      const Tensor x = Input("x", {2, rows, in});
      ExpectAgreement([&] { return layer(x); });
    }
  }
}

TEST_F(FusedTest, LayersThatReadClassesAsOneHotVectors) {
  for (const auto& [variables, classes, out] :
       std::vector<std::array<int64_t, 3>>{{3, 5, 19}, {32, 4, 64}, {2, 256, 150}}) {
    const nn::Layer layer = nn::Layer::Hidden(scope_, 11 + variables * classes, out, 1e-4);
    const Tensor x = Input("x", {210, 11});
    const Tensor chosen = torch::randint(classes, {210, variables}, torch::kUInt8);
    ExpectAgreement([&] { return layer(x, chosen); });
  }
}

TEST_F(FusedTest, NormsOverChannels) {
  for (const int64_t channels : {2, 8, 12, 33}) {
    const nn::Layer norm = nn::Layer::Norm(scope_, channels, 1e-4);
    const Tensor x = Input("x", {30, 9, 7, channels});
    ExpectAgreement([&] { return norm.Activate(x); });
  }
}

TEST_F(FusedTest, Convolutions) {
  for (const auto& [in, out, kernel] : std::vector<std::array<int64_t, 3>>{
           {3, 4, 1}, {3, 8, 3}, {5, 3, 5}, {20, 70, 5}, {2, 2, 7}}) {
    SCOPED_TRACE(absl::StrCat(in, " to ", out, " by ", kernel));
    for (const bool shrink : {false, true}) {
      const nn::Convolution convolution(scope_, in, out, kernel);
      const Tensor x = Input("x", {5, 6, 10, in});
      ExpectAgreement(
          [&] { return shrink ? convolution.ConvMaxPool(x) : convolution.UpsampleConv(x); });
    }
  }
}

TEST_F(FusedTest, TwoHotLossAndMean) {
  for (const int64_t bins : {2, 9, 64, 255}) {
    const nn::TwoHot two_hot(bins, torch::kFloat32);
    const Tensor logits = Input("logits", {4, 50, bins});
    const Tensor values = torch::randn({4, 50}).pow(7);
    values[0].narrow(0, 0, 4).copy_(
        torch::tensor({0.0, 1e12, -1e12, two_hot.bins()[1].item<double>()}));
    const Tensor peaked = logits.detach() - two_hot.bins().abs().log1p();
    ExpectTwinsAgree({}, [&] { return Tensors{{"mean", two_hot.Mean(peaked)}}; });
    ExpectAgreement([&] { return two_hot.Loss(logits, {{values}, {-values, 0.3}}); });
  }
}

TEST_F(FusedTest, CategoricalSamples) {
  for (const auto& [variables, classes] :
       std::vector<std::array<int64_t, 2>>{{1, 2}, {32, 4}, {3, 5}, {8, 16}, {2, 256}}) {
    const nn::Categoricals stoch{variables, classes, 0.01};
    const Tensor logits = 3 * torch::randn({60, stoch.size()});
    const Tensor uniform = torch::rand({60, variables});
    ExpectTwinsAgree({}, [&] { return Tensors{{"classes", stoch.Sample(logits, uniform)}}; });
    const Tensor trained = Input("logits", {3, 20, stoch.size()});
    ExpectAgreement([&] { return stoch.Probabilities(trained); });
  }
}

TEST_F(FusedTest, TheRecurrentScanAndAnImaginedStep) {
  for (const char* layers : {"{recurrent: 1, posterior: 1}", "{recurrent: 3, posterior: 2}"}) {
    leaves_.clear();
    const auto experiment = TinySpec({absl::StrCat("agent.dreamer_v3.layers=", layers)});
    const v1::DreamerV3Spec& spec = experiment.agent().dreamer_v3();
    const auto rssm = MakeBlockRssm(scope_, agents::dreamer::RecipeOf(experiment, {}), 9, 2);
    const Tensor tokens = Input("tokens", {7, 5, 9});
    Perturb(leaves_, 0);
    const Tensor actions = torch::randn({7, 5, 2});
    const Tensor is_first = torch::rand({7, 5}) < 0.2;
    const Tensor uniform = torch::rand({5, spec.latents()});
    const nn::Latent initial{torch::randn({5, spec.deter()}),
                             torch::randint(spec.classes(), {5, spec.latents()}, torch::kUInt8)};
    ExpectTwinsAgree(leaves_, [&] {
      const nn::Posterior beliefs =
          rssm->Observe(initial, tokens, actions, is_first, nn::SeededNoise(0, 0, 5));
      const nn::Latent next{torch::empty_like(initial.deter), torch::empty_like(initial.sample)};
      rssm->Imagine(initial, actions[0], uniform, next);
      return Tensors{{"deter", beliefs.latent.deter}, {"classes", beliefs.latent.sample},
                     {"logits", beliefs.logits},      {"stoch", beliefs.stoch},
                     {"next deter", next.deter},      {"next classes", next.sample}};
    });
  }
}

TEST_F(FusedTest, LaPropThroughWarmUpAndASkippedStep) {
  const auto spec = TinySpec({"agent.dreamer_v3.optimizer={learning_rate: 0.1, warmup: 3}"});
  ExpectTwinsAgree({}, [&] {
    Tensors parameters;
    nn::Mlp::WithOutput(nn::Scope(parameters, 0), 300, 170, 1, 1e-4, 3);
    const nn::FlatParameters flat(parameters);
    nn::LaProp optimizer(spec.agent().dreamer_v3().optimizer(), flat);
    torch::manual_seed(0);
    for (const double scale : {1.0, 1e-3, double{NAN}, 10.0, 1.0, 0.0}) {
      flat.gradients().normal_().mul_(scale);
      EXPECT_EQ(optimizer.Step().isfinite().item<bool>(), std::isfinite(scale));
    }
    Tensors state = optimizer.state();
    state["values"] = flat.values().detach();
    return state;
  });
}

TEST_F(FusedTest, MemoriesWithEpisodeStarts) {
  for (const nn::Cell cell : {nn::Cell::kLstm, nn::Cell::kGru}) {
    for (const int64_t size : {1, 19, 80}) {
      const nn::RecurrentCore memory(scope_, cell, 7, size);
      const Tensor inputs = Input("inputs", {9, 5, 7});
      const Tensor is_first = (torch::rand({9, 5}) < 0.2).to(torch::kUInt8);
      const Tensor state = torch::randn({5, memory.state_size()});
      ExpectAgreement([&] { return memory(inputs, is_first, state); });
    }
  }
}

TEST_F(FusedTest, LogProbabilitiesAndTheClippedLoss) {
  const Tensor logits = Input("logits", {40, 3, 5});
  const Tensor actions = nn::OneHot(torch::randint(5, {40, 3, 1}), 5);
  const Tensor advantages = torch::randn({40, 3});
  ExpectAgreement([&] {
    const Tensor log_ratios = nn::ActionDistribution({{logits}}).LogProbability(actions) + 1.6;
    return rl::ClippedLoss(log_ratios, advantages, torch::tensor(0.3f));
  });
}

TEST_F(FusedTest, AdamIsLibTorchsWithClippingAnnealingAndASkippedStep) {
  const auto spec =
      TinyAgent("ppo", {".optimizer={anneal_updates: 2, anneal_to: 0.2, clip_norm: 9}"})
          .spec.agent()
          .ppo()
          .optimizer();
  for (const auto path : AllPaths()) {
    const nn::FlatParameters flat({{"x", torch::randn(5008).requires_grad_()}});
    nn::Adam adam(spec, flat, /*steps_per_update=*/2);
    const Tensor expected = flat.values().clone().requires_grad_();
    torch::optim::Adam peer({expected}, torch::optim::AdamOptions().eps(spec.eps()));
    for (const auto& [scale, share] :
         {std::pair{1.0, 1.0}, {0.01, 0.8}, {NAN, 0}, {3, 0.6}, {1, 0.4}, {0, 0.2}, {1, 0.2}}) {
      const Tensor gradient = flat.gradients().normal_().mul_(scale).clone();
      EXPECT_EQ(OnPath(path, [&] { return adam.Step(); }).isfinite().item<bool>(), share > 0);
      if (share == 0) continue;
      expected.mutable_grad() = gradient / (gradient.norm() / 9).clamp_min(1);
      peer.param_groups()[0].options().set_lr(share * spec.learning_rate());
      peer.step();
      EXPECT_TRUE(CloseEach(flat.values(), expected.detach(), 1e-6));
    }
  }
}

}  // namespace
}  // namespace dreamweir::test
