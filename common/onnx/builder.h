// Writes an ONNX graph, node by node.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "common/nn/graphs/trace.h"
#include "dreamweir/v1/onnx.pb.h"

namespace dreamweir::onnx {

using Type = torch::ScalarType;
using Integers = std::vector<int64_t>;
using Attributes = std::map<std::string, std::variant<int64_t, double, std::string, Integers>>;

inline constexpr char kProducer[] = "dreamweir";

class Builder;

// Names a tensor of the graph. Its operators add nodes, and need operands of the same type.
struct Value {
  // Adds a node with this as its first input, whose result has the same type.
  Value Apply(const std::string& op, std::vector<Value> more = {},
              const Attributes& attributes = {}) const;
  // Does the same for a node whose result has another type.
  Value Apply(Type result, const std::string& op, std::vector<Value> more = {},
              const Attributes& attributes = {}) const;

  Value Cast(Type to) const;
  Value Reshape(const nn::Extents& shape) const;
  Value Expand(const nn::Extents& shape) const;
  Value Transpose(const Integers& order) const { return Apply("Transpose", {}, {{"perm", order}}); }
  Value Slice(int64_t axis, nn::Extent begin, nn::Extent end, int64_t step = 1) const;
  // `op` is ReduceSum or one of its kind. The reduced axes stay, with a length of 1.
  Value Reduce(const std::string& op, const Integers& axes) const;
  // Returns this where `condition` holds, and otherwise `other`.
  Value Where(const Value& condition, const Value& other) const;
  // Returns a scalar of this value's type.
  Value Number(double number) const;

  Builder* builder;
  std::string name;
  Type type;
};

inline Value operator+(const Value& a, const Value& b) { return a.Apply("Add", {b}); }
inline Value operator-(const Value& a, const Value& b) { return a.Apply("Sub", {b}); }
inline Value operator*(const Value& a, const Value& b) { return a.Apply("Mul", {b}); }
inline Value operator/(const Value& a, const Value& b) { return a.Apply("Div", {b}); }
inline Value operator<(const Value& a, const Value& b) { return a.Apply(Type::Bool, "Less", {b}); }
inline Value operator+(const Value& a, double b) { return b == 0 ? a : a + a.Number(b); }
inline Value operator*(const Value& a, double b) { return b == 1 ? a : a * a.Number(b); }
inline Value operator<(const Value& a, double b) { return a < a.Number(b); }

Value Concat(std::vector<Value> parts, int64_t axis);

class Builder {
 public:
  // Unless it `embeds_weights`, they get no data, and whoever loads the graph must supply that.
  explicit Builder(bool embeds_weights);
  Builder(const Builder&) = delete;

  // The first axis of each must be the rows. They keep their `name`, which must be unique.
  Value Input(const std::string& name, Type type, const nn::Extents& shape);
  void Output(const std::string& name, const Value& value, const nn::Extents& shape);

  Value Weight(const std::string& name, const Tensor& tensor);
  Value Constant(const Tensor& tensor);
  // Returns a vector of int64. If it depends on the rows, there must be an input already.
  Value Vector(const nn::Extents& extents);
  Value Vector(const Integers& integers) {
    return Constant(torch::tensor(integers, torch::kInt64));
  }
  // Returns 0, 1, 2 and so on, as int64.
  Value Range(nn::Extent count);

  // Adds a node with a result of each of `types`.
  std::vector<Value> Node(const std::string& op, const std::vector<Value>& inputs,
                          const std::vector<Type>& types, const Attributes& attributes = {});

  v1::OnnxModel Finish() && { return std::move(model_); }

 private:
  Value Initializer(const std::string& name, const Tensor& tensor, bool with_data);
  std::string NewName() { return "%" + std::to_string(names_++); }

  bool embeds_weights_;
  v1::OnnxModel model_;
  v1::OnnxGraph& graph_ = *model_.mutable_graph();
  int64_t names_ = 0;
  std::map<std::string, Value> constants_;     // By their type, shape and bytes.
  std::map<Integers, Value> growing_vectors_;  // By their constants and their slopes.
};

}  // namespace dreamweir::onnx
