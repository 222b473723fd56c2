#include "common/onnx/operation.h"

#include <ATen/ScalarOps.h>
#include <ATen/WrapDimUtils.h>

#include <numeric>

namespace dreamweir::onnx {

Type ForArithmetic(Type type) {
  if (!torch::isFloatingType(type)) return Type::Long;
  return type == Type::Double ? type : Type::Float;
}

const nn::Trace::Argument& Operation::At(std::string_view name) const {
  const auto found = call_.arguments.find(name);
  TORCH_CHECK(found != call_.arguments.end(), call_.name, " without ", name, " cannot become ONNX");
  return found->second;
}

Value Operation::ValueOf(int64_t traced) const {
  std::optional<Value>& value = values_[traced];
  if (value) return *value;
  const nn::Trace::Value& known = trace_.values[traced];
  return value.emplace(known.weight.empty() ? builder_.Constant(known.constant)
                                            : builder_.Weight(known.weight, known.constant));
}

Value Operation::Get(std::string_view name, Type type) const {
  const nn::Trace::Argument& argument = At(name);
  if (!argument.integers.empty()) {
    const nn::Extent number = argument.integers[0];
    if (number.per_row != 0) return builder_.Vector(argument.integers).Reshape({}).Cast(type);
    return builder_.Constant(torch::scalar_tensor(number.constant, Type::Long).to(type));
  }
  if (argument.values.empty())
    return builder_.Constant(at::scalar_to_tensor(argument.literal.toScalar()).to(type));
  const nn::Trace::Value& traced = trace_.values[argument.values[0]];
  if (traced.constant.defined() && traced.weight.empty())
    return builder_.Constant(traced.constant.to(type));
  return Raw(name).Cast(type);
}

const nn::Extents& Operation::ShapeOf(std::string_view name) const {
  return trace_.values[At(name).values.at(0)].shape;
}

Type Operation::CommonType(std::string_view one, std::string_view other) const {
  const auto stand_in = [&](std::string_view name) {
    const nn::Trace::Argument& argument = At(name);
    if (argument.values.empty()) {
      return at::native::wrapped_scalar_tensor(
          argument.integers.empty() ? argument.literal.toScalar() : torch::Scalar(int64_t{0}));
    }
    const nn::Trace::Value& traced = trace_.values[argument.values[0]];
    if (traced.constant.defined()) return traced.constant;
    return torch::empty(Integers(traced.shape.size(), 1), traced.type);
  };
  return torch::result_type(stand_in(one), stand_in(other));
}

std::vector<std::optional<Operation::Item>> Operation::List(std::string_view name) const {
  std::vector<std::optional<Item>> items;
  for (const int64_t traced : At(name).values) {
    items.emplace_back();
    if (traced != nn::Trace::kNone) items.back() = {ValueOf(traced), trace_.values[traced].shape};
  }
  return items;
}

Integers Operation::Ints(std::string_view name) const {
  Integers integers;
  for (const nn::Extent& extent : ExtentsOf(name)) {
    TORCH_CHECK(extent.per_row == 0, name, " of ", call_.name, " depends on the size of the batch");
    integers.push_back(extent.constant);
  }
  return integers;
}

Integers Operation::IntsFor(std::string_view name, int64_t count) const {
  const Integers given = Ints(name);
  return given.size() == 1 ? Integers(count, given[0]) : given;
}

Integers Operation::Axes(std::string_view name) const {
  Integers axes = Has(name) ? Ints(name) : Integers();
  if (axes.empty() || RankOf() == 0) {
    axes.resize(RankOf());
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (int64_t& axis : axes) axis = at::maybe_wrap_dim(axis, RankOf());
  return axes;
}

double Operation::Real(std::string_view name, double otherwise) const {
  if (!Has(name)) return otherwise;
  return At(name).integers.empty() ? At(name).literal.toScalar().toDouble()
                                   : static_cast<double>(Int(name));
}

bool Operation::Flag(std::string_view name) const { return Has(name) && At(name).literal.toBool(); }

std::string Operation::Text(std::string_view name) const {
  return Has(name) ? At(name).literal.toStringRef() : "";
}

}  // namespace dreamweir::onnx
