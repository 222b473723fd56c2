#include "tests/support/host_graphs.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace dreamweir::test {
namespace {

// LibTorch reserves it for a project outside its core, and leaves it unused.
constexpr auto kKey = c10::DispatchKey::Fake;

struct Call {
  c10::OperatorHandle operation;
  torch::jit::Stack inputs, outputs;
};

thread_local std::vector<Call> calls;

// New handles on the same memory, which later changes of shape do not reach.
torch::jit::Stack Pin(c10::ArrayRef<c10::IValue> values) {
  torch::jit::Stack pinned = values.vec();
  for (c10::IValue& value : pinned) {
    if (value.isTensor() && value.toTensor().defined()) value = value.toTensor().variable_data();
  }
  return pinned;
}

void Record(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  TORCH_CHECK(operation.schema().name() != "aten::_local_scalar_dense", "a value was read back");
  const c10::impl::ExcludeDispatchKeyGuard only_this(kKey);
  const auto inputs = Pin(torch::jit::last(*stack, operation.schema().arguments().size()));
  operation.callBoxed(stack);
  if (operation.hasTag(at::Tag::inplace_view)) return;
  calls.push_back(
      {operation, inputs, Pin(torch::jit::last(*stack, operation.schema().returns().size()))});
}

void Replay(const std::vector<Call>& recorded) {
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  for (const auto& [operation, inputs, outputs] : recorded) {
    torch::jit::Stack stack = inputs;
    operation.callBoxed(stack);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].isTensor() || !outputs[i].toTensor().defined()) continue;
      if (!outputs[i].toTensor().is_alias_of(stack[i].toTensor()))
        outputs[i].toTensor().copy_(stack[i].toTensor());
    }
  }
}

class HostRecorder final : public nn::GraphRecorder {
  void Begin() override { c10::impl::tls_set_dispatch_key_included(kKey, true); }

  std::function<void()> End() override {
    c10::impl::tls_set_dispatch_key_included(kKey, false);
    return [recorded = std::exchange(calls, {})] { Replay(recorded); };
  }
};

}  // namespace

std::unique_ptr<nn::GraphRecorder> MakeHostRecorder() {
  static const torch::Library kFallback = [] {
    torch::Library library(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
    library.fallback(torch::CppFunction::makeFromBoxedFunction<&Record>());
    return library;
  }();
  return std::make_unique<HostRecorder>();
}

}  // namespace dreamweir::test
