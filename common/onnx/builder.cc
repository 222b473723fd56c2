#include "common/onnx/builder.h"

#include <absl/functional/overload.h>

#include <algorithm>

#include "common/base/version.h"

namespace dreamweir::onnx {
namespace {

// ONNX Runtime reads these from its version 1.14 on.
constexpr int64_t kIrVersion = 8, kOperatorSet = 18;

int CodeOf(Type type) {
  static const std::map<Type, int> kCodes = {
      {Type::Float, 1},   {Type::Byte, 2},     {Type::Char, 3}, {Type::Short, 5},
      {Type::Int, 6},     {Type::Long, 7},     {Type::Bool, 9}, {Type::Half, 10},
      {Type::Double, 11}, {Type::BFloat16, 16}};
  TORCH_CHECK(kCodes.contains(type), "ONNX has no type for ", type);
  return kCodes.at(type);
}

void Describe(const std::string& name, Type type, const nn::Extents& shape, v1::OnnxPort& port) {
  port.set_name(name);
  v1::OnnxPort::TensorType& tensor = *port.mutable_type()->mutable_tensor();
  tensor.set_data_type(CodeOf(type));
  TORCH_CHECK(!shape.empty() && (shape[0] == nn::Extent{0, 1}), name,
              " has no row for each environment");
  tensor.mutable_shape()->add_axes()->set_name("batch");
  for (size_t i = 1; i < shape.size(); ++i)
    tensor.mutable_shape()->add_axes()->set_length(shape[i].constant);
}

std::string BytesOf(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()};
}

}  // namespace

Value Value::Apply(const std::string& op, std::vector<Value> more,
                   const Attributes& attributes) const {
  return Apply(type, op, std::move(more), attributes);
}

Value Value::Apply(Type result, const std::string& op, std::vector<Value> more,
                   const Attributes& attributes) const {
  more.insert(more.begin(), *this);
  return builder->Node(op, more, {result}, attributes)[0];
}

Value Value::Cast(Type to) const {
  return to == type ? *this : Apply(to, "Cast", {}, {{"to", int64_t{CodeOf(to)}}});
}

Value Value::Reshape(const nn::Extents& shape) const {
  const auto grows = [](const nn::Extent& extent) { return extent.per_row != 0; };
  if (std::ranges::count_if(shape, grows) > 1 || std::ranges::count(shape, nn::Extent()) > 0)
    return Apply("Reshape", {builder->Vector(shape)}, {{"allowzero", int64_t{1}}});
  Integers fixed;
  for (const nn::Extent& extent : shape) fixed.push_back(grows(extent) ? -1 : extent.constant);
  return Apply("Reshape", {builder->Vector(fixed)});
}

Value Value::Expand(const nn::Extents& shape) const {
  return Apply("Expand", {builder->Vector(shape)});
}

Value Value::Slice(int64_t axis, nn::Extent begin, nn::Extent end, int64_t step) const {
  return Apply("Slice", {builder->Vector(nn::Extents{begin}), builder->Vector(nn::Extents{end}),
                         builder->Vector(Integers{axis}), builder->Vector(Integers{step})});
}

Value Value::Reduce(const std::string& op, const Integers& axes) const {
  return axes.empty() ? *this : Apply(op, {builder->Vector(axes)});
}

Value Value::Where(const Value& condition, const Value& other) const {
  return condition.Apply(type, "Where", {*this, other});
}

Value Value::Number(double number) const {
  return builder->Constant(torch::scalar_tensor(number, type));
}

Value Concat(std::vector<Value> parts, int64_t axis) {
  const Value first = parts.at(0);
  parts.erase(parts.begin());
  return parts.empty() ? first : first.Apply("Concat", parts, {{"axis", axis}});
}

Builder::Builder(bool embeds_weights) : embeds_weights_(embeds_weights) {
  model_.set_ir_version(kIrVersion);
  model_.set_producer_name(kProducer);
  model_.set_producer_version(kVersion);
  model_.add_operator_sets()->set_version(kOperatorSet);
  graph_.set_name("policy");
}

Value Builder::Input(const std::string& name, Type type, const nn::Extents& shape) {
  Describe(name, type, shape, *graph_.add_inputs());
  return {this, name, type};
}

void Builder::Output(const std::string& name, const Value& value, const nn::Extents& shape) {
  Describe(name, value.type, shape, *graph_.add_outputs());
  value.Apply("Identity");
  graph_.mutable_nodes()->rbegin()->set_outputs(0, name);
}

Value Builder::Initializer(const std::string& name, const Tensor& tensor, bool with_data) {
  v1::OnnxTensor& stored = *graph_.add_initializers();
  stored.set_name(name);
  stored.set_data_type(CodeOf(tensor.scalar_type()));
  stored.mutable_shape()->Assign(tensor.sizes().begin(), tensor.sizes().end());
  if (with_data) stored.set_data(BytesOf(tensor));
  return {this, name, tensor.scalar_type()};
}

Value Builder::Weight(const std::string& name, const Tensor& tensor) {
  return Initializer(name, tensor, embeds_weights_);
}

Value Builder::Constant(const Tensor& tensor) {
  const std::string key = c10::str(tensor.scalar_type(), tensor.sizes(), BytesOf(tensor));
  if (!constants_.contains(key)) constants_.emplace(key, Initializer(NewName(), tensor, true));
  return constants_.at(key);
}

Value Builder::Vector(const nn::Extents& extents) {
  Integers constants;
  Integers slopes;
  for (const nn::Extent& extent : extents) {
    constants.push_back(extent.constant);
    slopes.push_back(extent.per_row);
  }
  if (std::ranges::count(slopes, 0) == std::ssize(slopes)) return Vector(constants);
  Integers key = constants;
  key.insert(key.end(), slopes.begin(), slopes.end());
  if (!growing_vectors_.contains(key)) {
    const Value first{this, graph_.inputs().at(0).name(), Type::Long};
    const Value rows = first.Apply("Shape", {}, {{"end", int64_t{1}}});
    growing_vectors_.emplace(key, Vector(constants) + Vector(slopes) * rows);
  }
  return growing_vectors_.at(key);
}

Value Builder::Range(nn::Extent count) {
  const Value end = Vector(nn::Extents{count}).Reshape({});
  return end.Number(0).Apply("Range", {end, end.Number(1)});
}

std::vector<Value> Builder::Node(const std::string& op, const std::vector<Value>& inputs,
                                 const std::vector<Type>& types, const Attributes& attributes) {
  v1::OnnxNode& node = *graph_.add_nodes();
  node.set_op_type(op);
  for (const Value& input : inputs) node.add_inputs(input.name);
  std::vector<Value> results;
  for (const Type type : types) {
    results.push_back({this, NewName(), type});
    node.add_outputs(results.back().name);
  }
  for (const auto& [name, value] : attributes) {
    v1::OnnxAttribute& attribute = *node.add_attributes();
    attribute.set_name(name);
    attribute.set_kind(std::visit(absl::Overload{[&](double real) {
                                                   attribute.set_real(static_cast<float>(real));
                                                   return 1;
                                                 },
                                                 [&](int64_t integer) {
                                                   attribute.set_integer(integer);
                                                   return 2;
                                                 },
                                                 [&](const std::string& text) {
                                                   attribute.set_text(text);
                                                   return 3;
                                                 },
                                                 [&](const Integers& integers) {
                                                   attribute.mutable_integers()->Assign(
                                                       integers.begin(), integers.end());
                                                   return 7;
                                                 }},
                                  value));
  }
  return results;
}

}  // namespace dreamweir::onnx
