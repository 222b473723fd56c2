// What an update on a GPU must be like, as far as a CPU can show it.
#include <ATen/record_function.h>
#include <absl/strings/str_join.h>

#include "common/nn/kernels/cuda/checks.h"
#include "tests/support/model_free.h"
#include "tests/support/world_models.h"

namespace dreamweir::test {
namespace {

using nn::fused::Path;

std::vector<std::string> operations;
int depth = 0;

// Each operation that `function` calls itself, with the shapes of its tensors. What LibTorch calls
// within those is the CPU's way of doing them.
std::vector<std::string> Trace(const std::function<void()>& function) {
  const auto enter = [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
    if (!std::string_view(call.name()).starts_with("aten::") || depth++ > 0) return nullptr;
    std::string& entry = operations.emplace_back(call.name());
    for (const c10::IValue& input : call.inputs()) {
      if (input.isTensor() && input.toTensor().defined()) {
        absl::StrAppend(&entry, " ", toString(input.toTensor().scalar_type()), "[",
                        absl::StrJoin(input.toTensor().sizes(), ","), "]");
      }
      if (input.isScalar()) absl::StrAppend(&entry, " ", input.toScalar().toDouble());
    }
    return nullptr;
  };
  const auto leave = [](const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    if (std::string_view(call.name()).starts_with("aten::")) --depth;
  };
  const auto handle =
      at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave).needsInputs(true));
  function();
  at::removeCallback(handle);
  return std::exchange(operations, {});
}

// Those that read from the device, or whose result's shape depends on values.
auto Synchronises() {
  static const auto matcher = ::testing::ContainsRegex(
      "^aten::(item|_local_scalar_dense|is_nonzero|equal|allclose|nonzero|argwhere|masked_select|"
      "index|index_put_?|"
      "_?unique.*|bincount|repeat_interleave|one_hot|quantile|multinomial)( |$)");
  return matcher;
}

TEST(GpuPathTest, TheTraceSeesASynchronisation) {
  EXPECT_THAT(Trace([] { torch::ones(3).sum().item<double>(); }), Contains(Synchronises()));
  EXPECT_THAT(Trace([] { torch::ones(3).nonzero(); }), Contains(Synchronises()));
}

TEST(GpuPathTest, AnUpdateReadsNothingBackAndRunsTheSameOperationsEachTime) {
  for (const Path path : {Path::kPlain, Path::kGpuOnHost}) {
    for (const char* precision : {"learners.precision=float32", "learners.precision=bfloat16"}) {
      SCOPED_TRACE(precision);
      const auto spec = TinySpec(
          {precision, "agent.dreamer_v3.optimizer.warmup=2", "replay.selector=prioritized"});
      nn::Collective alone;
      const auto trainer = agents::MakeTrainer(spec, RichSpaces(), torch::kCPU, alone);
      std::vector<std::vector<std::string>> traces;
      for (const uint64_t seed : {0, 1, 2, 3}) {
        const agents::Batch batch = RichBatch(spec, seed);
        if (seed == 2) batch.rows.at(column::kReward).fill_(NAN);
        OnPath(path, [&] {
          traces.push_back(Trace([&] { trainer->Update(batch, nn::SeededNoise(seed, 0, 4)); }));
        });
        EXPECT_TRUE(traces.back() == traces.front()) << "update " << seed;
      }
      EXPECT_THAT(traces[0], Contains(HasSubstr("aten::convolution_backward")));
      for (const std::string& operation : traces[0]) EXPECT_THAT(operation, Not(Synchronises()));
    }
  }
}

TEST(GpuPathTest, NorDoesThatOfAModelFreeAgent) {
  for (const char* name : kModelFreeAgents) {
    TinyAgent agent(name);
    const auto trainer = agent.MakeTrainer();
    std::vector<std::vector<std::string>> traces;
    for (const uint64_t seed : {0, 1, 2}) {
      const agents::Batch batch = agent.MakeBatch(seed);
      OnPath(Path::kGpuOnHost,
             [&] { traces.push_back(Trace([&] { trainer->Update(batch, agent.Noise(seed)); })); });
      EXPECT_TRUE(traces.back() == traces.front()) << name;
    }
    for (const std::string& operation : traces[0])
      EXPECT_THAT(operation, Not(Synchronises())) << name;
  }
}

TEST(GpuPathTest, NorThoseOfTheOtherWorldModels) {
  for (const char* name : {"v3_2023", "v2", "v2_reinforce", "v1", "planet", "retrieval"}) {
    Subject subject(name);
    const auto trainer = subject.MakeTrainer(subject.alone);
    const agents::Batch batch = subject.MakeBatch(0);
    const auto update = [&] { trainer->Update(batch, nn::SeededNoise(0, 0, 4)); };
    for (const std::string& operation : OnPath(Path::kGpuOnHost, [&] { return Trace(update); }))
      EXPECT_THAT(operation, Not(Synchronises())) << name;
  }
}

TEST(GpuPathTest, TheKernelsPassTheCheckThatALearnerMakesAtItsStart) {
  const auto checks = nn::gpu::CheckKernels(torch::kCPU);
  EXPECT_THAT(checks, Not(IsEmpty()));
  for (const auto& [name, status] : checks) EXPECT_EQ(status, absl::OkStatus()) << name;
  EXPECT_EQ(nn::fused::CurrentPath(), nn::fused::BestPath());
}

TEST(GpuPathTest, ThatCheckNoticesWrongValues) {
  const Tensors expected = {{"x", torch::ones(3)}};
  for (const Tensor& got : {torch::full({3}, 1.01), torch::full({3}, NAN), torch::ones(2)}) {
    EXPECT_THAT(nn::gpu::Compare({{"x", got}}, expected, 1e-3),
                FailsWith(absl::StatusCode::kInternal, "x is"));
  }
}

TEST(GpuPathTest, Bfloat16StaysCloseToFloat32) {
  const Tensors exact = MetricsAndGradients(TinySpec({"learners.batch_size=16"}));
  for (const Path path : {Path::kPlain, Path::kGpuOnHost, nn::fused::BestPath()}) {
    OnPath(path, [&] {
      ExpectCloseInBfloat16(
          MetricsAndGradients(TinySpec({"learners={batch_size: 16, precision: bfloat16}"})), exact);
    });
  }
}

}  // namespace
}  // namespace dreamweir::test
