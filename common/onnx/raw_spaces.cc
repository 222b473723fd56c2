#include "common/onnx/raw_spaces.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "common/nn/distributions/categorical.h"

namespace dreamweir::onnx {
namespace {

using Leaf = nlohmann::json;

std::vector<int64_t> IntegersOf(const Leaf& leaf, const char* key) {
  return leaf.value(key, std::vector<int64_t>());
}

Shape WithRows(Shape shape, int64_t rows) {
  shape.insert(shape.begin(), rows);
  return shape;
}

std::vector<int64_t> AxesOf(const Leaf& leaf) {
  if (!leaf.contains("channels_first")) return IntegersOf(leaf, "axes");
  // As the first release said it.
  return leaf.at("channels_first") == true ? std::vector<int64_t>{1, 2, 0} : std::vector<int64_t>();
}

// Returns whether the image has been resized or turned grey.
bool IsResampled(const Leaf& leaf) {
  const Shape picture = IntegersOf(leaf, "picture");
  const Shape raw = IntegersOf(leaf, "raw_shape");
  const std::vector<int64_t> axes = AxesOf(leaf);
  return !picture.empty() && (c10::multiply_integers(picture) != c10::multiply_integers(raw) ||
                              picture[0] != raw.at(axes.empty() ? 0 : axes[0]));
}

torch::ScalarType RawTypeOf(const Leaf& leaf, DType column) {
  const std::string name = leaf.value("raw_dtype", "");
  if (name == "bool") return torch::kBool;
  if (name == "uint8") return torch::kUInt8;
  if (name.find("int") != std::string::npos || !IntegersOf(leaf, "choices").empty())
    return torch::kInt64;
  // A layout of the first release does not say, but bytes with a scale were made from numbers.
  return name.empty() && leaf.value("scale", 1.0) == 1 ? nn::ToScalarType(column) : torch::kFloat32;
}

}  // namespace

RawSpaces::RawSpaces(const Spaces& spaces) {
  for (const auto& [name, type] : spaces.observations)
    observations_[name] = {type, type.shape, nn::ToScalarType(type.dtype)};
  for (const auto& [name, space] : spaces.actions) {
    Action& action = actions_[name] = {space.type.shape};
    if (!space.continuous()) continue;
    action.low = torch::tensor(space.low);
    action.high = torch::tensor(space.high);
  }
  // Another server's layout may be any text.
  const Leaf layout = Leaf::parse(spaces.layout, nullptr, /*allow_exceptions=*/false);
  if (!layout.contains("observations") || !layout.contains("actions")) return;
  for (const Leaf& leaf : layout.at("observations")) {
    if (IsResampled(leaf)) continue;
    Observation& observation = observations_.at(leaf.at("name"));
    observation.shape = IntegersOf(leaf, "raw_shape");
    observation.type = RawTypeOf(leaf, observation.column.dtype);
    observation.choices = IntegersOf(leaf, "choices");
    observation.starts = IntegersOf(leaf, "starts");
    observation.axes = AxesOf(leaf);
    const auto bounds = leaf.value("bounds", std::vector<double>());
    observation.offset = bounds.empty() ? 0 : bounds[0];
    observation.scale =
        bounds.empty() ? leaf.value("scale", 1.0) : 255 / (bounds.at(1) - bounds[0]);
  }
  for (const Leaf& leaf : layout.at("actions")) {
    Action& action = actions_.at(leaf.at("name"));
    action.shape = IntegersOf(leaf, "raw_shape");
    if (!action.low.defined()) action.starts = torch::tensor(IntegersOf(leaf, "starts"));
  }
}

Tensor RawSpaces::ExampleOf(const std::string& name, const Tensor& column) const {
  const Observation& observation = observations_.at(name);
  const Shape shape = WithRows(observation.shape, column.size(0));
  if (!observation.choices.empty())
    return torch::tensor(observation.starts).repeat({shape[0]}).view(shape);
  std::vector<int64_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 0; i < observation.axes.size(); ++i) order.at(i + 1) = observation.axes[i] + 1;
  Tensor raw = torch::empty(shape, observation.type);
  const Tensor ordered = raw.permute(order);
  ordered.copy_(column.reshape(ordered.sizes()) / observation.scale + observation.offset);
  return raw;
}

Tensor RawSpaces::ToColumn(const std::string& observation, const Tensor& raw) const {
  const auto& [column, shape, type, choices, starts, axes, offset, scale] =
      observations_.at(observation);
  Tensor values = raw;
  if (!choices.empty()) {
    const Tensor flat = raw.reshape({raw.size(0), -1});
    std::vector<Tensor> vectors;
    vectors.reserve(choices.size());
    for (int64_t i = 0; i < std::ssize(choices); ++i)
      vectors.push_back(nn::OneHot(flat.narrow(1, i, 1) - starts.at(i), choices[i], torch::kUInt8));
    values = nn::Join(vectors);
  } else if (column.dtype == DType::kUint8 &&
             (offset != 0 || scale != 1 || raw.is_floating_point())) {
    values = ((raw.to(torch::kFloat64) - offset) * scale).round().clamp(0, 255);
  }
  if (!std::ranges::is_sorted(axes)) {
    std::vector<int64_t> order = {0};
    for (const int64_t axis : axes) order.push_back(axis + 1);
    values = values.permute(order);
  }
  return values.to(nn::ToScalarType(column.dtype)).reshape(column.Times(raw.size(0)).shape);
}

Tensor RawSpaces::FromColumn(const std::string& action, const Tensor& column) const {
  const auto& [shape, starts, low, high] = actions_.at(action);
  Tensor flat = column.reshape({column.size(0), -1});
  if (starts.defined()) flat = flat + starts;
  // Rounding can carry an action past its bound.
  if (low.defined()) flat = flat.clamp(low, high);
  return flat.reshape(WithRows(shape, column.size(0)));
}

}  // namespace dreamweir::onnx
