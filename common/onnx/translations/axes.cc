// Translates the operators that reduce, accumulate or sort along axes.
#include <cmath>

#include "common/onnx/operation.h"

namespace dreamweir::onnx {
namespace {

Translation Reduction(const std::string& op) {
  return [op](const Operation& call) {
    return call.Get().Reduce(op, call.Axes()).Reshape(call.shape());
  };
}

Translation Quantifier(const std::string& op) {
  return [op](const Operation& call) {
    return call.Get("self", Type::Bool)
        .Cast(Type::Float)
        .Reduce(op, call.Axes())
        .Reshape(call.shape());
  };
}

// `side` is Max or Min. In a tie, PyTorch and ONNX both give the first place.
Value PlaceOfExtreme(const Operation& call, const std::string& side) {
  Value x = call.Get("self", call.Raw().type == Type::Float ? Type::Float : Type::Double);
  if (!call.Has("dim")) x = x.Reshape({{-1}});
  return x.Apply(Type::Long, "Arg" + side, {}, {{"axis", call.Has("dim") ? call.Axis() : 0}})
      .Reshape(call.shape());
}

Translation Extreme(const std::string& side) {
  return [side](const Operation& call) -> Results {
    Results results = Reduction("Reduce" + side)(call);
    if (call.result_count() > 1) results.push_back(PlaceOfExtreme(call, side));
    return results;
  };
}

Value Variance(const Operation& call) {
  const Value x = call.Get();
  const Integers axes = call.Axes();
  nn::Extents lengths;
  for (const int64_t axis : axes) lengths.push_back(call.ShapeOf()[axis]);
  const Value count = call.builder().Vector(lengths).Reduce("ReduceProd", {0}).Cast(x.type);
  const double correction = call.Real("correction", 1);
  const Value centred = x - x.Reduce("ReduceMean", axes);
  return (centred.Reduce("ReduceSumSquare", axes) / (count + -correction)).Reshape(call.shape());
}

Value Norm(const Operation& call) {
  const double order = call.Real("ord", 2);
  const Value size = call.Get().Apply("Abs");
  if (std::isinf(order)) return size.Reduce(order > 0 ? "ReduceMax" : "ReduceMin", call.Axes());
  if (order == 0) return size.Apply("Sign").Reduce("ReduceSum", call.Axes());
  if (order == 2) return size.Reduce("ReduceL2", call.Axes());
  return size.Apply("Pow", {size.Number(order)})
      .Reduce("ReduceSum", call.Axes())
      .Apply("Pow", {size.Number(1 / order)});
}

Translation Along(const std::string& op) {
  return [op](const Operation& call) { return call.Get().Apply(op, {}, {{"axis", call.Axis()}}); };
}

// Attention gives zeros for a row whose scores are all masked.
Value SafeSoftmax(const Operation& call) {
  const Value shares = Along("Softmax")(call)[0];
  const Value highest = call.Get().Reduce("ReduceMax", call.Axes());
  return shares.Where(highest.Number(-INFINITY) < highest, shares.Number(0));
}

Results TopK(const Operation& call, bool largest) {
  const Value x = call.Get();
  const Value count = call.builder().Vector(nn::Extents{call.shape()[call.Axis()]});
  const std::vector<Value> both =
      call.builder().Node("TopK", {x, count}, {x.type, Type::Long},
                          {{"axis", call.Axis()}, {"largest", int64_t{largest}}});
  return {both[0], both[1]};
}

}  // namespace

Translations AxisTranslations() {
  using Call = const Operation&;
  return {
      {"sum", Reduction("ReduceSum")},
      {"mean", Reduction("ReduceMean")},
      {"prod", Reduction("ReduceProd")},
      {"amax", Reduction("ReduceMax")},
      {"amin", Reduction("ReduceMin")},
      {"any", Quantifier("ReduceMax")},
      {"all", Quantifier("ReduceMin")},
      {"max", Extreme("Max")},
      {"min", Extreme("Min")},
      {"argmax", [](Call call) { return PlaceOfExtreme(call, "Max"); }},
      {"argmin", [](Call call) { return PlaceOfExtreme(call, "Min"); }},
      {"var", Variance},
      {"std", [](Call call) { return Variance(call).Apply("Sqrt"); }},
      {"linalg_vector_norm", [](Call call) { return Norm(call).Reshape(call.shape()); }},
      {"cumsum",
       [](Call call) { return call.Get().Apply("CumSum", {call.Get("dim", Type::Long)}); }},
      {"_softmax", Along("Softmax")},
      {"_log_softmax", Along("LogSoftmax")},
      {"_safe_softmax", SafeSoftmax},
      {"topk", [](Call call) { return TopK(call, call.Flag("largest")); }},
      {"sort", [](Call call) { return TopK(call, call.Flag("descending")); }},
  };
}

}  // namespace dreamweir::onnx
