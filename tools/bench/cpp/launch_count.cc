#include "tools/bench/cpp/launch_count.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/function.h>

#include "common/agents/runtime/synthetic_batch.h"
#include "common/agents/runtime/warm_up.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/config/loop_plan.h"
#include "common/dreams/registry.h"
#include "common/nn/core/device.h"
#include "common/nn/core/snapshot.h"
#include "common/nn/kernels/cuda/fake/fake.h"

namespace dreamweir::bench {
namespace {

// The backward pass has a thread of its own, but the two take turns.
class Tally {
 public:
  void Enter(const char* scope) {
    if (depth_++ == 0) Begin(scope);
  }
  void Leave() {
    if (--depth_ == 0) Begin(kRest);
  }

  void Add(const nn::gpu::fake::Launch& launch, bool by_operator) {
    const std::string name =
        by_operator ? absl::StrCat(CurrentPhase(), ": ", launch.name) : CurrentPhase();
    auto phase = std::ranges::find(costs_, name, &PhaseCost::name);
    if (phase == costs_.end()) phase = costs_.insert(phase, {name});
    phase->launches += launch.kernels;
    phase->bytes += launch.bytes;
  }

  std::vector<PhaseCost> Take() { return std::exchange(costs_, {}); }

 private:
  static constexpr char kRest[] = "heads and losses";

  void Begin(const char* phase) { phases_[at::sequence_number::peek()] = phase; }

  // A node of the backward pass has a number that tells when the forward pass made it.
  std::string CurrentPhase() const {
    const auto node = torch::autograd::get_current_node();
    if (node == nullptr) return phases_.rbegin()->second;
    if (node->sequence_nr() == UINT64_MAX) return "adding up gradients";
    return std::prev(phases_.upper_bound(node->sequence_nr()))->second + ", backward";
  }

  int depth_ = 0;
  std::map<uint64_t, std::string> phases_ = {{0, kRest}};
  std::vector<PhaseCost> costs_;
};

Tally tally;  // LibTorch's callbacks take no context.

}  // namespace

absl::StatusOr<LaunchCount> CountLaunches(const v1::ExperimentSpec& experiment,
                                          const Spaces& spaces, bool by_operator) {
  const config::LoopPlan loop = config::LoopsOf(experiment).back();
  const v1::ExperimentSpec& spec = loop.spec;
  nn::PrepareForCompute(AvailableCores(), spec.learners().fused());
  DW_RETURN_IF_ERROR(nn::gpu::fake::ComputeOnlyShapes(
      [=](const auto& launch) { tally.Add(launch, by_operator); }));
  DW_ASSIGN_OR_RETURN(const nn::DeviceChoice choice, nn::TakeDevice("the device", "cuda", {}));
  nn::Collective alone;
  const auto updater =
      agents::MakeUpdater(spec, spaces, choice.device, alone, dreams::TrainerMakerFor(loop));
  const int64_t sequences = spec.learners().batch_size();
  const agents::Batch batch =
      agents::SyntheticBatch(spec, spaces, updater->trainer(), sequences, 0, choice.device);

  const auto enter = [](const at::RecordFunction& scope) -> std::unique_ptr<at::ObserverContext> {
    tally.Enter(scope.name());
    return nullptr;
  };
  const auto leave = [](const at::RecordFunction&, at::ObserverContext*) { tally.Leave(); };
  const at::CallbackHandle callback = at::addThreadLocalCallback(
      at::RecordFunctionCallback(enter, leave).scopes({at::RecordScope::USER_SCOPE}));
  tally.Take();
  updater->Update(batch, nn::SeededNoise(0, 0, sequences, choice.device));
  at::removeCallback(callback);
  LaunchCount count{.phases = tally.Take(),
                    .parameters = updater->trainer().parameter_count(),
                    .path = agents::DescribePath(*updater, spec)};

  const absl::Time start = SteadyNow();
  const auto snapshot =
      nn::SnapshotOnDevice(updater->trainer().policy_weights(),
                           nn::UsesBfloat16(spec.learners().precision(), choice.device));
  count.publishing_seconds = absl::ToDoubleSeconds(SteadyNow() - start);
  for (const PhaseCost& cost : tally.Take()) {
    count.publishing.launches += cost.launches;
    count.publishing.bytes += cost.bytes;
  }
  return count;
}

}  // namespace dreamweir::bench
