#include "common/nn/graphs/interpreter.h"

#include <ATen/ScalarOps.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "common/formats/encoder_graph.h"

namespace dreamweir::nn {
namespace {

using Argument = v1::AtenArgument;

bool IsProduct(const std::string& name) {
  static const std::set<std::string> kProducts = {
      "addmm", "bmm", "convolution", "linear", "matmul", "mm", "scaled_dot_product_attention"};
  return kProducts.contains(name);
}

torch::ScalarType DtypeNamed(const std::string& name) {
  static const std::map<std::string, torch::ScalarType> kTypes = {
      {"bool", torch::kBool},       {"uint8", torch::kUInt8},       {"int8", torch::kInt8},
      {"int16", torch::kInt16},     {"int32", torch::kInt32},       {"int64", torch::kInt64},
      {"float16", torch::kFloat16}, {"bfloat16", torch::kBFloat16}, {"float32", torch::kFloat32},
      {"float64", torch::kFloat64}};
  TORCH_CHECK(kTypes.contains(name), "the encoder uses the unknown dtype ", name);
  return kTypes.at(name);
}

bool Varies(const Argument& argument) {
  const auto grows = [](const Argument::Integer& one) { return one.per_row() != 0; };
  return argument.has_value() || argument.has_values() || grows(argument.integer()) ||
         std::ranges::any_of(argument.integers().items(), grows);
}

c10::IValue ListOfValues(const Argument::Values& list, const c10::Argument& parameter,
                         const std::vector<Tensor>& values) {
  if (*parameter.type() == *c10::ListType::ofTensors()) {
    c10::List<Tensor> tensors;
    for (const int value : list.items()) tensors.push_back(values.at(value));
    return tensors;
  }
  c10::List<std::optional<Tensor>> indices;
  for (const int value : list.items()) {
    // A mask would give a shape that depends on values.
    TORCH_CHECK(value < 0 || values[value].element_size() > 1, "the encoder indexes with a mask");
    indices.push_back(value < 0 ? std::nullopt : std::optional(values[value]));
  }
  return indices;
}

c10::IValue ValueOf(const Argument& argument, const c10::Argument& parameter, int64_t rows,
                    const std::vector<Tensor>& values) {
  const auto integer = [&](const Argument::Integer& one) {
    return one.constant() + one.per_row() * rows;
  };
  // As in Python, a number may stand for a tensor.
  const auto number = [&](c10::IValue scalar) -> c10::IValue {
    if (parameter.type()->kind() != c10::TypeKind::TensorType) return scalar;
    return at::native::wrapped_scalar_tensor(scalar.toScalar());
  };
  switch (argument.kind_case()) {
    case Argument::kValue:
      return values[argument.value()];
    case Argument::kValues:
      return ListOfValues(argument.values(), parameter, values);
    case Argument::kInteger:
      return number(integer(argument.integer()));
    case Argument::kIntegers: {
      c10::List<int64_t> integers;
      for (const Argument::Integer& one : argument.integers().items())
        integers.push_back(integer(one));
      return integers;
    }
    case Argument::kReal:
      return number(argument.real());
    case Argument::kReals:
      return std::vector(argument.reals().items().begin(), argument.reals().items().end());
    case Argument::kFlag:
      return number(argument.flag());
    case Argument::kText:
      return argument.text();
    case Argument::kDtype:
      return DtypeNamed(argument.dtype());
    default:
      return {};
  }
}

std::vector<int> ReadsOf(const v1::AtenCall& call) {
  std::vector<int> reads;
  for (const auto& [name, argument] : call.arguments()) {
    if (argument.has_value()) reads.push_back(argument.value());
    std::ranges::copy_if(argument.values().items(), std::back_inserter(reads),
                         [](int value) { return value >= 0; });
  }
  return reads;
}

}  // namespace

Interpreter::Interpreter(const v1::EncoderGraph& graph, std::vector<int> outputs,
                         torch::Device device, bool bfloat16)
    : outputs_(std::move(outputs)), value_count_(graph.inputs_size() + graph.weights_size()) {
  const absl::Status allowed = CheckEncoderGraph(graph);
  TORCH_CHECK(allowed.ok(), "the encoder is refused: ", allowed.message());
  for (const v1::AtenCall& call : graph.calls()) value_count_ += call.results();
  std::set<int> needed(outputs_.begin(), outputs_.end());
  int end = value_count_;
  for (auto call = graph.calls().rbegin(); call != graph.calls().rend(); ++call) {
    const int first = end - call->results();
    const bool is_needed = needed.lower_bound(first) != needed.lower_bound(end);
    end = first;
    if (!is_needed) continue;
    steps_.push_back(Prepare(*call, first, device, bfloat16));
    for (const int value : ReadsOf(*call)) {
      if (needed.insert(value).second) steps_.back().last_reads.push_back(value);
    }
  }
  std::ranges::reverse(steps_);
}

Interpreter::Step Interpreter::Prepare(const v1::AtenCall& call, int first_result,
                                       torch::Device device, bool bfloat16) {
  const std::pair<std::string, std::string> name = absl::StrSplit(call.name(), '.');
  Step step{.op = c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name.first).c_str(),
                                                                 name.second.c_str()),
            .first_result = first_result,
            .results = call.results(),
            .rounds = bfloat16 && IsProduct(call.name())};
  size_t known = 0;
  for (const c10::Argument& parameter : step.op.schema().arguments()) {
    const auto given = call.arguments().find(parameter.name());
    c10::IValue& value =
        step.arguments.emplace_back(parameter.default_value().value_or(c10::IValue()));
    if (parameter.name() == "device") {
      value = device;
    } else if (given != call.arguments().end()) {
      ++known;
      if (Varies(given->second)) {
        step.varying.emplace_back(step.arguments.size() - 1, given->second);
      } else {
        value = ValueOf(given->second, parameter, 0, {});
      }
    }
  }
  TORCH_CHECK(known == call.arguments().size(), "the encoder calls ", call.name(),
              " with an argument that this LibTorch does not know");
  return step;
}

void Interpreter::Run(const Step& step, int64_t rows, std::vector<Tensor>& values) {
  torch::jit::Stack stack = step.arguments;
  bool has_rounded = false;
  for (const auto& [position, argument] : step.varying) {
    c10::IValue& value = stack[position];
    value = ValueOf(argument, step.op.schema().arguments()[position], rows, values);
    if (step.rounds && value.isTensor() && value.toTensor().scalar_type() == torch::kFloat32) {
      value = value.toTensor().to(torch::kBFloat16);
      has_rounded = true;
    }
  }
  step.op.callBoxed(stack);
  std::vector<Tensor> results;
  if (stack.at(0).isTensorList()) {
    results = stack[0].toTensorVector();
  } else {
    for (const c10::IValue& result : stack) results.push_back(result.toTensor());
  }
  TORCH_CHECK(std::ssize(results) == step.results, "the encoder expects other results of ",
              step.op.schema().name());
  if (has_rounded) results[0] = results[0].to(torch::kFloat32);
  std::ranges::move(results, values.begin() + step.first_result);
  for (const int value : step.last_reads) values[value].reset();
}

std::vector<Tensor> Interpreter::operator()(std::vector<Tensor> values, int64_t rows) const {
  values.resize(value_count_);
  for (const Step& step : steps_) Run(step, rows, values);
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (const int output : outputs_) outputs.push_back(values[output]);
  return outputs;
}

}  // namespace dreamweir::nn
