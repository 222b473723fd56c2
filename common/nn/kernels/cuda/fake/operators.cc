#include "common/nn/kernels/cuda/fake/operators.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/ConvUtils.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <set>

#include "common/nn/kernels/cuda/fake/device.h"
#include "common/nn/kernels/cuda/fake/memory.h"

namespace dreamweir::nn::gpu::fake {
namespace {

using c10::DispatchKey;
using torch::jit::Stack;

// Returns `arguments` with `change` applied to each tensor, and with `device` for any device.
Stack Converted(Stack arguments, c10::Device device,
                absl::FunctionRef<Tensor(const Tensor&)> change) {
  const auto changed = [&](const Tensor& tensor) {
    return tensor.defined() ? change(tensor) : tensor;
  };
  for (c10::IValue& value : arguments) {
    if (value.isDevice()) {
      value = device;
    } else if (value.isTensor()) {
      value = changed(value.toTensor());
    } else if (value.isTensorList() || value.isOptionalTensorList()) {
      const c10::impl::GenericList list = value.toList().copy();
      for (size_t i = 0; i < list.size(); ++i) {
        if (list.get(i).isTensor()) list.set(i, changed(list.get(i).toTensor()));
      }
      value = list;
    }
  }
  return arguments;
}

Tensor OnMeta(const Tensor& tensor) {
  if (!tensor.is_cuda()) return tensor;
  return at::empty_strided(tensor.sizes(), tensor.strides(), tensor.options().device(c10::kMeta));
}

Tensor EmptyLike(const Tensor& tensor, c10::Device device) {
  const c10::DeviceGuard guard(device);
  return at::detail::empty_strided_generic(tensor.sizes(), tensor.strides(), &DeviceAllocator(),
                                           c10::DispatchKeySet(DispatchKey::CUDA),
                                           tensor.scalar_type());
}

void TakeMemory(const Tensor& tensor, const Tensor& from) {
  tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(from.storage());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(), 0);
}

double BytesOf(const Tensor& tensor) {
  auto bytes = static_cast<double>(tensor.element_size());
  for (int64_t axis = 0; axis < tensor.dim(); ++axis)
    bytes *= static_cast<double>(tensor.stride(axis) == 0 ? 1 : tensor.size(axis));
  return bytes;
}

// One call of an operator that computes.
class Call {
 public:
  Call(const c10::OperatorHandle& op, Stack given) : op_(op), given_(std::move(given)) {
    bool crosses = false;
    on_host_ = Converted(given_, c10::kCPU, [&](const Tensor& tensor) {
      if (tensor.is_cuda()) return Use(tensor);
      crosses = name_ == "aten::copy_";
      TORCH_CHECK(crosses || tensor.unsafeGetTensorImpl()->is_wrapped_number(), name_,
                  " mixes a host tensor of shape ", tensor.sizes(), " with a GPU's");
      return tensor;
    });
    TORCH_CHECK(device_.has_index(), "the fake GPU cannot run ", name_);
    if (crosses || op.hasTag(at::Tag::data_dependent_output) ||
        op.hasTag(at::Tag::dynamic_output_shape))
      CheckMayWait(device_, name_);
  }

  Stack Run() {
    Stack results = ComputesOnlyShapes() ? Shapes() : Values(op_, on_host_);
    std::vector<Tensor> copies(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      TORCH_CHECK(!results[i].isList(), "the fake GPU cannot run ", name_);
      if (results[i].isTensor() && results[i].toTensor().defined())
        results[i] = Deliver(results[i].toTensor(), TargetOf(i), copies[i]);
    }
    Report(launch_);
    if (Graph* graph = GraphOf(device_)) {
      graph->steps.emplace_back([op = op_, arguments = on_host_, copies] {
        const Stack values = Values(op, arguments);
        for (size_t i = 0; i < copies.size(); ++i) {
          if (copies[i].defined()) copies[i].copy_(values[i].toTensor());
        }
      });
    }
    return results;
  }

 private:
  static Stack Values(const c10::OperatorHandle& op, Stack arguments) {
    op.callBoxed(arguments);
    return arguments;
  }

  Tensor Use(const Tensor& tensor) {
    if (!device_.has_index()) device_ = Resolve(tensor.device());
    if (tensor.numel() > 0) Touch(tensor.data_ptr(), device_, name_);
    launch_.bytes += BytesOf(tensor);
    return HostView(tensor);
  }

  // Returns the argument that result `i` is written to, if any.
  Tensor TargetOf(size_t i) const {
    const c10::AliasInfo* result = op_.schema().returns()[i].alias_info();
    for (size_t j = 0; result != nullptr && j < given_.size(); ++j) {
      const c10::AliasInfo* argument = op_.schema().arguments()[j].alias_info();
      if (argument != nullptr && *argument == *result) return given_[j].toTensor();
    }
    return {};
  }

  // Returns what the caller gets for `made`. If that is new memory, `copy` becomes its host view.
  Tensor Deliver(const Tensor& made, const Tensor& target, Tensor& copy) {
    if (target.defined() && target.sizes() == made.sizes()) return target;
    Tensor fresh = EmptyLike(made, device_);
    copy = Use(fresh);
    if (!ComputesOnlyShapes()) copy.copy_(made);
    if (!target.defined()) return fresh;
    TakeMemory(target, fresh);
    return target;
  }

  // Returns results of the right shapes, with as little arithmetic as LibTorch allows.
  Stack Shapes() {
    const Stack meta = Converted(given_, c10::kMeta, OnMeta);
    if (name_ == "aten::convolution") return {ConvolutionShape(meta)};
    if (name_ == "aten::convolution_backward") {
      const c10::List<bool> wanted = meta.back().toBoolList();
      const Tensor bias = meta[2].toTensor().new_empty({meta[0].toTensor().size(1)});
      launch_.kernels = int{wanted[0]} + int{wanted[1]} + int{wanted[2]};
      return {wanted[0] ? meta[1] : Tensor(), wanted[1] ? meta[2] : Tensor(),
              wanted[2] ? bias : Tensor()};
    }
    if (name_.ends_with('_') && op_.schema().returns().size() == 1 && TargetOf(0).is_cuda())
      return {meta[0]};
    const bool has_meta = op_.hasKernelForDispatchKey(DispatchKey::Meta) && name_ != "aten::copy_";
    return Values(op_, has_meta ? meta : on_host_);
  }

  static Tensor ConvolutionShape(const Stack& arguments) {
    const Tensor& input = arguments[0].toTensor();
    const c10::IntArrayRef weight = arguments[1].toTensor().sizes();
    // A single number stands for every axis.
    const auto for_each_axis = [&](int argument) {
      std::vector<int64_t> values = arguments[argument].toIntVector();
      values.resize(input.dim() - 2, values.back());
      return values;
    };
    const auto stride = for_each_axis(3), padding = for_each_axis(4), dilation = for_each_axis(5);
    const bool is_transposed = arguments[6].toBool();
    const std::vector<int64_t> shape =
        is_transposed
            ? at::native::conv_input_size(input.sizes(), weight, padding, for_each_axis(7), stride,
                                          dilation, arguments[8].toInt())
            : at::native::conv_output_size(input.sizes(), weight, padding, stride, dilation);
    return at::empty(shape, input.options().memory_format(input.suggest_memory_format()));
  }

  const c10::OperatorHandle& op_;
  const std::string& name_ = op_.schema().name();
  const Stack given_;
  Stack on_host_;
  c10::Device device_ = c10::kCUDA;
  Launch launch_{name_};
};

Tensor Allocate(const c10::OperatorHandle& op, const Stack& given) {
  Stack shaped = Converted(given, c10::kMeta, OnMeta);
  op.callBoxed(shaped);
  if (op.schema().name() != "aten::resize_")
    return EmptyLike(shaped[0].toTensor(),
                     Resolve(std::ranges::find_if(given, &c10::IValue::isDevice)->toDevice()));
  const Tensor& tensor = given[0].toTensor();
  if (tensor.sizes() != shaped[0].toTensor().sizes()) {
    TORCH_CHECK(tensor.numel() == 0, "the fake GPU resizes only tensors without elements");
    TakeMemory(tensor, EmptyLike(shaped[0].toTensor(), tensor.device()));
  }
  return tensor;
}

void RunBoxed(const c10::OperatorHandle& op, Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const c10::AliasInfo* alias =
      schema.returns().empty() ? nullptr : schema.returns()[0].alias_info();
  const bool is_view = alias != nullptr && !alias->isWrite();
  if (is_view) return op.callBoxedForDispatchKey(DispatchKey::CPU, *stack);

  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  Stack given = torch::jit::pop(*stack, schema.arguments().size());
  const std::string& name = schema.name();
  if (name == "aten::record_stream") return;
  if (name == "aten::empty" || name == "aten::empty_strided" || name == "aten::resize_")
    return stack->push_back(Allocate(op, given));
  for (c10::IValue& result : Call(op, std::move(given)).Run()) stack->push_back(std::move(result));
}

}  // namespace

void InstallOperators() {
  // These have no CPU kernel of their own, but check the device inside a kernel that all devices
  // share.
  const std::set<std::string> shared = {"aten::copy_", "aten::convolution",
                                        "aten::convolution_backward", "aten::record_stream"};
  auto* library = new torch::Library(torch::Library::IMPL, "aten", DispatchKey::CUDA, __FILE__,
                                     __LINE__);  // Its destructor would take the kernels away.
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
    if (!op || !name.name.starts_with("aten::") ||
        op->hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd))
      continue;
    if (op->hasKernelForDispatchKey(DispatchKey::CPU) || shared.contains(toString(name)))
      library->impl(toString(name).c_str(), torch::CppFunction::makeFromBoxedFunction<&RunBoxed>());
  }
}

}  // namespace dreamweir::nn::gpu::fake
