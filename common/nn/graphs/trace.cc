#include "common/nn/graphs/trace.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <absl/cleanup/cleanup.h>
#include <absl/strings/strip.h>
#include <torch/library.h>

#include <algorithm>
#include <memory>

#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {
namespace {

// LibTorch reserves this key for others. It lies below autograd, and above the devices' kernels.
constexpr c10::DispatchKey kTracingKey = c10::DispatchKey::DeferredInit;
// With one row, LibTorch would take shortcuts that hold for no other number.
constexpr int64_t kFewerRows = 2;

Extents AsExtents(torch::IntArrayRef integers) {
  Extents extents;
  for (const int64_t integer : integers) extents.push_back({integer});
  return extents;
}

// These take only a type and a shape from their argument `self`.
bool IgnoresValuesOfSelf(const std::string& name) {
  return name.ends_with("_like") || name.starts_with("new_") || name == "copy" || name == "fill" ||
         name == "zero";
}

std::vector<Tensor> TensorsIn(const c10::IValue& value) {
  if (value.isTensor()) return {value.toTensor()};
  std::vector<Tensor> tensors;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return tensors;
  for (const c10::IValue& item : value.toListRef())
    tensors.push_back(item.isTensor() ? item.toTensor() : Tensor());
  return tensors;
}

// Records one call of the function, with fixed sizes.
class Tracer {
 public:
  Tracer(const Tensors& inputs, const TraceOptions& options) : options_(options) {
    for (const auto& [name, input] : inputs) trace_.inputs[name] = Bind(input);
    for (const auto& [name, weight] : options.weights) {
      Trace::Value& value = trace_.values[Bind(weight)];
      value.constant = weight;
      value.weight = name;
    }
  }

  void Dispatch(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    std::string_view base = absl::StripPrefix(op.schema().name(), "aten::");
    const bool in_place = !base.ends_with("__") && absl::ConsumeSuffix(&base, "_");
    Trace::Call call{std::string(base)};
    constexpr auto kComposite = c10::DispatchKey::CompositeImplicitAutograd;
    if (op.hasKernelForDispatchKey(kComposite) &&
        !op.hasKernelForDispatchKey(c10::DispatchKey::CPU) && !options_.keeps_whole(call.name))
      return op.callBoxedForDispatchKey(kComposite, stack);

    const c10::impl::ExcludeDispatchKeyGuard untraced(kTracingKey);
    const auto& parameters = op.schema().arguments();
    std::vector<Tensor> operands;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const c10::IValue& value = torch::jit::peek(stack, i, parameters.size());
      TORCH_CHECK(!parameters[i].is_out(), "a trace cannot follow ", call.name, " with `out`");
      std::ranges::copy(TensorsIn(value), std::back_inserter(operands));
      const bool is_absent = value.isNone() || (value.isTensor() && !value.toTensor().defined());
      if (!is_absent && (i > 0 || !IgnoresValuesOfSelf(call.name)))
        call.arguments[parameters[i].name()] = Read(value);
    }
    op.callBoxed(stack);
    for (const c10::IValue& returned : torch::jit::last(stack, op.schema().returns().size())) {
      TORCH_CHECK(returned.isTensor() || returned.isTensorList(), "a trace cannot follow ",
                  call.name, ", which reads a number from a tensor");
      for (const Tensor& result : TensorsIn(returned))
        call.results.push_back(Bind(result, WritesTo(result, operands, in_place)));
    }
    trace_.calls.push_back(std::move(call));
  }

  Trace Finish(const Tensors& outputs) && {
    for (const auto& [name, output] : outputs) trace_.outputs[name] = Find(output);
    return std::move(trace_);
  }

 private:
  // Counts the writes to one piece of memory, which its views share.
  using Writes = std::shared_ptr<int64_t>;

  struct Binding {
    // This keeps another tensor from getting the same address, but does not keep the memory.
    c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> tensor;
    int64_t value;
    Writes writes;
    int64_t writes_seen;
  };

  int64_t Bind(const Tensor& tensor, const Writes& writes = std::make_shared<int64_t>()) {
    const int64_t value = std::ssize(trace_.values);
    trace_.values.push_back({tensor.scalar_type(), AsExtents(tensor.sizes())});
    bindings_.insert_or_assign(
        tensor.unsafeGetTensorImpl(),
        Binding{decltype(Binding::tensor)(tensor.getIntrusivePtr()), value, writes, *writes});
    return value;
  }

  Writes WritesTo(const Tensor& result, const std::vector<Tensor>& operands, bool in_place) const {
    for (const Tensor& operand : operands) {
      const auto binding = bindings_.find(operand.unsafeGetTensorImpl());
      if (binding == bindings_.end() || !result.is_alias_of(operand)) continue;
      *binding->second.writes += in_place ? 1 : 0;
      return binding->second.writes;
    }
    return std::make_shared<int64_t>();
  }

  int64_t Find(const Tensor& tensor) {
    if (!tensor.defined()) return Trace::kNone;
    const auto binding = bindings_.find(tensor.unsafeGetTensorImpl());
    if (binding == bindings_.end()) {
      const int64_t value = Bind(tensor);
      // A copy would forget that it stands for a number, which matters for the result's type.
      const bool is_number = tensor.unsafeGetTensorImpl()->is_wrapped_number();
      trace_.values[value].constant = is_number ? tensor : tensor.clone();
      return value;
    }
    TORCH_CHECK(binding->second.writes_seen == *binding->second.writes,
                "a trace cannot follow a tensor that was changed through another view of it");
    return binding->second.value;
  }

  Trace::Argument Read(const c10::IValue& value) {
    if (value.isInt()) return {.integers = {{value.toInt()}}};
    if (value.isIntList()) return {.integers = AsExtents(value.toIntVector())};
    Trace::Argument argument;
    for (const Tensor& tensor : TensorsIn(value)) argument.values.push_back(Find(tensor));
    if (argument.values.empty()) argument.literal = value;
    return argument;
  }

  const TraceOptions& options_;
  Trace trace_;
  std::map<const c10::TensorImpl*, Binding> bindings_;
};

thread_local Tracer* tracer = nullptr;

void DispatchToTracer(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  tracer->Dispatch(op, *stack);
}

Trace TraceOnce(absl::FunctionRef<Tensors(const Tensors&)> function, const TraceOptions& options,
                int64_t rows) {
  const Tensors inputs = options.inputs(rows);
  Tracer own(inputs, options);
  Tensors outputs;
  {
    tracer = &own;
    const absl::Cleanup leave = [] { tracer = nullptr; };
    const c10::impl::IncludeDispatchKeyGuard traced(kTracingKey);
    outputs = function(inputs);
  }
  return std::move(own).Finish(outputs);
}

// Fits a line through each integer of `fewer`, and its counterpart with one more row.
bool Generalize(Extents& fewer, const Extents& more) {
  if (fewer.size() != more.size()) return false;
  for (size_t i = 0; i < fewer.size(); ++i) {
    fewer[i].per_row = more[i].constant - fewer[i].constant;
    fewer[i].constant -= kFewerRows * fewer[i].per_row;
  }
  return true;
}

bool Generalize(Trace::Call& fewer, const Trace::Call& more) {
  const auto fits = [](auto& one, const auto& other) {
    return one.first == other.first && one.second.values == other.second.values &&
           one.second.literal == other.second.literal &&
           Generalize(one.second.integers, other.second.integers);
  };
  return fewer.name == more.name && fewer.results == more.results &&
         std::ranges::equal(fewer.arguments, more.arguments, fits);
}

}  // namespace

std::vector<bool> Trace::Needed(const std::vector<int64_t>& wanted) const {
  std::vector<bool> needed(values.size());
  for (const int64_t value : wanted) needed[value] = true;
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    if (std::ranges::none_of(call->results, [&](int64_t value) { return needed[value]; })) continue;
    for (const auto& [name, argument] : call->arguments) {
      for (const int64_t value : argument.values) {
        if (value != kNone) needed[value] = true;
      }
    }
  }
  return needed;
}

Trace MakeTrace(absl::FunctionRef<Tensors(const Tensors&)> function, const TraceOptions& options) {
  torch::Library library(torch::Library::IMPL, "_", kTracingKey, __FILE__, __LINE__);
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&DispatchToTracer>());
  const absl::Cleanup restore = [path = fused::CurrentPath(),
                                 flash = at::globalContext().userEnabledFlashSDP()] {
    fused::SetPath(path);
    at::globalContext().setSDPUseFlash(flash);
  };
  fused::SetPath(fused::Path::kPlain);
  at::globalContext().setSDPUseFlash(false);
  const c10::InferenceMode inference;

  Trace trace = TraceOnce(function, options, kFewerRows);
  const Trace more = TraceOnce(function, options, kFewerRows + 1);
  constexpr char kDiffers[] = "the function does not make the same calls for any number of rows";
  TORCH_CHECK(trace.calls.size() == more.calls.size() && trace.values.size() == more.values.size(),
              kDiffers);
  for (size_t i = 0; i < trace.calls.size(); ++i)
    TORCH_CHECK(Generalize(trace.calls[i], more.calls[i]), kDiffers, ", from ", more.calls[i].name);
  for (size_t i = 0; i < trace.values.size(); ++i) {
    Trace::Value& value = trace.values[i];
    const Tensor& other = more.values[i].constant;
    TORCH_CHECK(Generalize(value.shape, more.values[i].shape) &&
                    (value.constant.is_same(other) || value.constant.equal(other)),
                kDiffers);
  }
  return trace;
}

bool IsTracing() { return tracer != nullptr; }

}  // namespace dreamweir::nn
