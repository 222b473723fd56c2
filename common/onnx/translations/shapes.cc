// Translates the operators that make, move or pick elements, and compute nothing.
#include <ATen/WrapDimUtils.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "common/onnx/operation.h"

namespace dreamweir::onnx {
namespace {

constexpr nn::Extent kEnd = {std::numeric_limits<int64_t>::max()};

Integers Counting(int64_t count) {
  Integers axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

nn::Extent ExtentOr(const Operation& call, std::string_view name, nn::Extent otherwise) {
  return call.Has(name) ? call.ExtentsOf(name).at(0) : otherwise;
}

Value Swap(const Operation& call, int64_t one, int64_t other) {
  Integers order = Counting(call.RankOf());
  if (order.size() < 2) return call.Raw();
  std::swap(order[one], order[other]);
  return call.Raw().Transpose(order);
}

Value Join(const Operation& call, bool stacks) {
  const int64_t axis = at::maybe_wrap_dim(call.Int("dim"), std::ssize(call.shape()));
  std::vector<Value> parts;
  for (const auto& item : call.List("tensors")) {
    const Value part = item.value().value.Cast(call.type());
    if (stacks) {
      parts.push_back(part.Apply("Unsqueeze", {call.builder().Vector(Integers{axis})}));
    } else if (item.value().shape.size() == call.shape().size()) {  // An empty vector is skipped.
      parts.push_back(part);
    }
  }
  return Concat(parts, axis);
}

Results Split(const Operation& call) {
  const int64_t axis = call.Axis();
  Results parts;
  nn::Extent begin;
  for (int i = 0; i < call.result_count(); ++i) {
    const bool keeps_axis = std::ssize(call.shape(i)) == call.RankOf();
    const nn::Extent length = keeps_axis ? call.shape(i)[axis] : nn::Extent{1};
    const nn::Extent end{begin.constant + length.constant, begin.per_row + length.per_row};
    const Value part = call.Raw().Slice(axis, std::exchange(begin, end), end);
    parts.push_back(keeps_axis ? part : part.Reshape(call.shape(i)));
  }
  return parts;
}

Value SliceOf(const Value& x, int64_t axis, const Operation& call) {
  return x.Slice(axis, ExtentOr(call, "start", {}), ExtentOr(call, "end", kEnd), call.Int("step"));
}

Value Roll(const Operation& call) {
  Value x = call.Raw();
  for (size_t i = 0; const int64_t axis : call.Axes("dims")) {
    const int64_t length = call.ShapeOf()[axis].constant;
    const nn::Extent cut{-(call.Ints("shifts").at(i++) % length)};
    if (cut.constant != 0) x = Concat({x.Slice(axis, cut, kEnd), x.Slice(axis, {}, cut)}, axis);
  }
  return x;
}

Value Flip(const Operation& call) {
  Value x = call.Raw();
  for (const int64_t axis : call.Axes("dims")) x = x.Slice(axis, {-1}, {-kEnd.constant}, -1);
  return x;
}

Value Repeat(const Operation& call) {
  nn::Extents shape = call.ShapeOf();
  shape.insert(shape.begin(), call.shape().size() - shape.size(), {1});
  return call.Raw().Reshape(shape).Apply("Tile",
                                         {call.builder().Vector(call.ExtentsOf("repeats"))});
}

// PyTorch lists both sides of each axis, from the last axis on. ONNX lists all beginnings first.
Value Pad(const Operation& call) {
  const Integers given = call.Ints("pad");
  const int64_t rank = call.RankOf();
  Integers pads(2 * rank);
  for (int64_t i = 0; i < std::ssize(given); ++i) pads[i % 2 * rank + rank - 1 - i / 2] = given[i];
  const Type type = call.type() == Type::Byte ? Type::Byte : ForArithmetic(call.type());
  return call.Get("self", type)
      .Apply("Pad", {call.builder().Vector(pads), call.Get("value", type)});
}

Value Gather(const Value& from, const Value& indices, int64_t axis) {
  return from.Apply("Gather", {indices.Cast(Type::Long)}, {{"axis", axis}});
}

// The indexed axes are brought to the front, where GatherND puts the indices' shape in their place.
// PyTorch then moves that back to where they were, if they were neighbours.
Value Index(const Operation& call) {
  const auto indices = call.List("indices");
  Integers order = Counting(call.RankOf());
  const auto is_indexed = [&](int64_t axis) { return axis < std::ssize(indices) && indices[axis]; };
  const int64_t count = std::ranges::stable_partition(order, is_indexed).begin() - order.begin();
  if (count == 1) return Gather(call.Raw(), indices[order[0]].value().value, order[0]);

  const int64_t rank = std::ssize(call.shape()) - (call.RankOf() - count);
  const int64_t place = order[count - 1] - order[0] == count - 1 ? order[0] : 0;
  const nn::Extents shape(call.shape().begin() + place, call.shape().begin() + place + rank);
  std::vector<Value> coordinates;
  coordinates.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    coordinates.push_back(indices[order[i]]
                              .value()
                              .value.Cast(Type::Long)
                              .Expand(shape)
                              .Apply("Unsqueeze", {call.builder().Vector(Integers{rank})}));
  }
  Integers back = Counting(std::ssize(call.shape()));
  std::rotate(back.begin(), back.begin() + rank, back.begin() + rank + place);
  return call.Raw().Transpose(order).Apply("GatherND", {Concat(coordinates, rank)}).Transpose(back);
}

Value Scatter(const Operation& call, const Value& indices, const Value& source, bool adds) {
  return call.Get().Apply("ScatterElements", {indices, source},
                          {{"axis", call.Axis()}, {"reduction", adds ? "add" : "none"}});
}

// The source may be one number, or larger than the indices.
Value ScatterElements(const Operation& call, bool adds) {
  const nn::Extents& shape = call.ShapeOf("index");
  Value source = call.Has("src") ? call.Get("src") : call.Get("value").Expand(shape);
  for (size_t axis = 0; call.Has("src") && axis < shape.size(); ++axis) {
    if (call.ShapeOf("src")[axis] != shape[axis])
      source = source.Slice(static_cast<int64_t>(axis), {}, shape[axis]);
  }
  return Scatter(call, call.Get("index", Type::Long), source, adds);
}

// Writes whole slices of the argument `source`, at the `places` of the axis.
Value ScatterSlices(const Operation& call, const Value& places, std::string_view source,
                    bool adds) {
  const nn::Extents& shape = call.ShapeOf(source);
  nn::Extents along(shape.size(), {1});
  along[call.Axis()] = shape[call.Axis()];
  return Scatter(call, places.Reshape(along).Expand(shape),
                 call.Get(source) * call.Real("alpha", 1), adds);
}

Value SliceScatter(const Operation& call) {
  const Value all = call.builder().Range(call.ShapeOf()[call.Axis()]);
  return ScatterSlices(call, SliceOf(all, 0, call), "src", /*adds=*/false);
}

Value Arange(const Operation& call) {
  Value x = call.builder().Range(call.shape().at(0)).Cast(ForArithmetic(call.type()));
  if (call.Has("step")) x = x * call.Get("step");
  return call.Has("start") ? x + call.Get("start") : x;
}

Translation FilledWith(double number) {
  return [number](const Operation& call) {
    return call.builder().Constant(torch::scalar_tensor(number, call.type())).Expand(call.shape());
  };
}

Translation FilledFrom(const std::string& argument) {
  return [argument](const Operation& call) {
    return call.Get(argument, call.type()).Expand(call.shape());
  };
}

}  // namespace

Translations ShapeTranslations() {
  using Call = const Operation&;
  Translations all = {
      {"expand", [](Call call) { return call.Raw().Expand(call.shape()); }},
      {"permute",
       [](Call call) {
         return call.RankOf() < 2 ? call.Raw() : call.Raw().Transpose(call.Axes("dims"));
       }},
      {"transpose",
       [](Call call) { return Swap(call, call.Axes("dim0").at(0), call.Axes("dim1").at(0)); }},
      {"t", [](Call call) { return Swap(call, 0, 1); }},
      {"cat", [](Call call) { return Join(call, /*stacks=*/false); }},
      {"stack", [](Call call) { return Join(call, /*stacks=*/true); }},
      {"slice", [](Call call) { return SliceOf(call.Raw(), call.Axis(), call); }},
      {"roll", Roll},
      {"flip", Flip},
      {"repeat", Repeat},
      {"constant_pad_nd", Pad},
      {"tril",
       [](Call call) {
         return call.Get().Apply("Trilu", {call.Get("diagonal", Type::Long)},
                                 {{"upper", int64_t{0}}});
       }},

      {"select",
       [](Call call) { return Gather(call.Raw(), call.Get("index", Type::Long), call.Axis()); }},
      {"index_select",
       [](Call call) {
         return Gather(call.Raw(), call.Raw("index"), call.Axis()).Reshape(call.shape());
       }},
      {"embedding", [](Call call) { return Gather(call.Raw("weight"), call.Raw("indices"), 0); }},
      {"index", Index},
      {"gather",
       [](Call call) {
         return call.Raw().Apply("GatherElements", {call.Get("index", Type::Long)},
                                 {{"axis", call.Axis()}});
       }},
      {"scatter", [](Call call) { return ScatterElements(call, /*adds=*/false); }},
      {"scatter_add", [](Call call) { return ScatterElements(call, /*adds=*/true); }},
      {"index_copy",
       [](Call call) {
         return ScatterSlices(call, call.Get("index", Type::Long), "source", /*adds=*/false);
       }},
      {"index_add",
       [](Call call) {
         return ScatterSlices(call, call.Get("index", Type::Long), "source", /*adds=*/true);
       }},
      {"slice_scatter", SliceScatter},

      {"arange", Arange},
      {"scalar_tensor", FilledFrom("s")},
      {"fill", FilledFrom("value")},
      {"copy", FilledFrom("src")},
  };
  for (const char* name : {"_to_copy", "alias", "clone", "detach"})
    all[name] = [](Call call) { return call.Raw(); };
  for (const char* name : {"_reshape_alias", "_unsafe_view", "flatten", "reshape", "squeeze",
                           "unflatten", "unsqueeze", "view"}) {
    all[name] = [](Call call) {
      return call.shape() == call.ShapeOf() ? call.Raw() : call.Raw().Reshape(call.shape());
    };
  }
  for (const char* name : {"split", "split_with_sizes", "unbind"}) all[name] = Split;
  for (const char* name : {"zero", "zeros", "zeros_like", "new_zeros"}) all[name] = FilledWith(0);
  for (const char* name : {"ones", "ones_like", "new_ones"}) all[name] = FilledWith(1);
  for (const char* name : {"full", "full_like", "new_full"}) all[name] = FilledFrom("fill_value");
  return all;
}

}  // namespace dreamweir::onnx
