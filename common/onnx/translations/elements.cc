// Translates the operators that work on each element by itself.
#include <absl/strings/ascii.h>

#include <numbers>
#include <set>

#include "common/onnx/operation.h"

namespace dreamweir::onnx {
namespace {

// ONNX Runtime has some functions only for float32.
Value InFloat32(const Value& x, const std::string& op) {
  static const std::set<std::string> kExact = {"Abs",        "Exp",   "Floor", "Log", "Neg",
                                               "Reciprocal", "Round", "Sign",  "Sqrt"};
  return kExact.contains(op) ? x.Apply(op) : x.Cast(Type::Float).Apply(op).Cast(x.type);
}

Translation Unary(const std::string& op) {
  return [op](const Operation& call) {
    const Value x = call.Get();
    const bool rounds = op == "Ceil" || op == "Floor" || op == "Round";
    return rounds && x.type == Type::Long ? x : InFloat32(x, op);
  };
}

Translation Formula(Value (*of)(const Value& x)) {
  return [of](const Operation& call) { return of(call.Get()); };
}

Translation Binary(const std::string& op, const std::string& second = "other") {
  return [=](const Operation& call) { return call.Get().Apply(op, {call.Get(second)}); };
}

Translation Comparison(const std::string& op, bool negated = false) {
  return [=](const Operation& call) {
    const Type type = ForArithmetic(call.CommonType("self", "other"));
    const Value holds = call.Get("self", type).Apply(Type::Bool, op, {call.Get("other", type)});
    return negated ? holds.Apply("Not") : holds;
  };
}

// `op` is the logical one, and `call` may be that or the bitwise one.
Translation Logic(const std::string& op, bool bitwise) {
  return [=](const Operation& call) {
    const Type type = bitwise && call.type() != Type::Bool ? Type::Long : Type::Bool;
    std::vector<Value> more;
    if (call.Has("other")) more.push_back(call.Get("other", type));
    return call.Get("self", type).Apply(type == Type::Bool ? op : "Bitwise" + op, more);
  };
}

Value Truncate(const Value& x) { return x.Apply("Abs").Apply("Floor") * x.Apply("Sign"); }

// The result has the divisor's sign.
Value Remainder(const Value& a, const Value& b) {
  if (a.type == Type::Long) return a.Apply("Mod", {b});
  const Value rest = a.Apply("Mod", {b}, {{"fmod", int64_t{1}}});
  return (rest + b).Where(rest * b.Apply("Sign") < 0, rest);
}

Value FloorDivide(const Value& a, const Value& b) {
  // Flooring the quotient itself would round 1 // 0.1 up to 10.
  const Value whole = (a - Remainder(a, b)) / b;
  return a.type == Type::Long ? whole : whole.Apply("Round");
}

Value Divide(const Operation& call) {
  const Value a = call.Get();
  const Value b = call.Get("other");
  const std::string rounding = call.Text("rounding_mode");
  if (rounding == "floor") return FloorDivide(a, b);
  return rounding == "trunc" && a.type != Type::Long ? Truncate(a / b) : a / b;
}

Value Clamp(const Operation& call, std::string_view least, std::string_view most) {
  Value x = call.Get();
  if (call.Has(least)) x = x.Apply("Max", {call.Get(least)});
  return call.Has(most) ? x.Apply("Min", {call.Get(most)}) : x;
}

// Starts from Winitzki's approximation, and takes two of Newton's steps.
Value InverseErf(const Value& y) {
  constexpr double kWinitzki = 0.147;
  const Value logarithm = ((y.Number(1) - y) * (y + 1)).Apply("Log");
  const Value middle = logarithm * 0.5 + 2 / (std::numbers::pi * kWinitzki);
  const Value square = (middle * middle - logarithm * (1 / kWinitzki)).Apply("Sqrt") - middle;
  Value x = y.Apply("Sign") * square.Apply("Abs").Apply("Sqrt");
  for (int step = 0; step < 2; ++step)
    x = x - (x.Apply("Erf") - y) * (x * x).Apply("Exp") * (0.5 / std::numbers::inv_sqrtpi);
  return x;
}

Value ArcTangent(const Value& y, const Value& x) {
  const Value half_turn = y.Number(-std::numbers::pi).Where(y < 0, y.Number(std::numbers::pi));
  const Value angle = InFloat32(y / x, "Atan");
  const Value is_origin = (x.Apply("Abs") + y.Apply("Abs")).Cast(Type::Bool).Apply("Not");
  return x.Number(0).Where(is_origin, (angle + half_turn).Where(x < 0, angle));
}

Value Gelu(const Operation& call) {
  const Value x = call.Get();
  const Value curve =
      call.Text("approximate") == "tanh"
          ? ((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)).Apply("Tanh")
          : InFloat32(x * (1 / std::numbers::sqrt2), "Erf");
  return x * (curve + 1) * 0.5;
}

Value Elu(const Operation& call) {
  const Value x = call.Get();
  const Value below = (x * call.Real("input_scale", 1)).Apply("Exp") + -1;
  return (below * call.Real("alpha", 1)).Where(x < 0, x) * call.Real("scale", 1);
}

Value Softplus(const Operation& call) {
  const double beta = call.Real("beta", 1);
  const Value scaled = call.Get() * beta;
  return (InFloat32(scaled, "Softplus") * (1 / beta))
      .Where(scaled < call.Real("threshold", 20), call.Get());
}

Value Scaled(const Operation& call, std::string_view name) {
  return call.Get(name) * call.Real("alpha", 1);
}

}  // namespace

Translations ElementTranslations() {
  using Call = const Operation&;
  using X = const Value&;
  Translations all = {
      {"expm1", Formula([](X x) { return x.Apply("Exp") + -1; })},
      {"log1p", Formula([](X x) { return (x + 1).Apply("Log"); })},
      {"log2", Formula([](X x) { return x.Apply("Log") * std::numbers::log2e; })},
      {"log10", Formula([](X x) { return x.Apply("Log") * std::numbers::log10e; })},
      {"rsqrt", Formula([](X x) { return x.Apply("Sqrt").Apply("Reciprocal"); })},
      {"silu", Formula([](X x) { return x * x.Apply("Sigmoid"); })},
      {"relu", Formula([](X x) {
         return x.type == Type::Long ? x.Apply("Max", {x.Number(0)}) : x.Apply("Relu");
       })},
      {"trunc", Formula(Truncate)},
      {"erfinv", Formula(InverseErf)},
      {"gelu", Gelu},
      {"elu", Elu},
      {"softplus", Softplus},
      {"leaky_relu",
       [](Call call) {
         return call.Get("self", Type::Float)
             .Apply("LeakyRelu", {}, {{"alpha", call.Real("negative_slope", 0)}});
       }},
      {"isnan", [](Call call) { return call.Get("self", Type::Float).Apply(Type::Bool, "IsNaN"); }},
      {"isinf", [](Call call) { return call.Get("self", Type::Float).Apply(Type::Bool, "IsInf"); }},

      {"add", [](Call call) { return call.Get() + Scaled(call, "other"); }},
      {"sub", [](Call call) { return call.Get() - Scaled(call, "other"); }},
      {"rsub", [](Call call) { return call.Get("other") - Scaled(call, "self"); }},
      {"mul", Binary("Mul")},
      {"div", Divide},
      {"floor_divide", [](Call call) { return FloorDivide(call.Get(), call.Get("other")); }},
      {"remainder", [](Call call) { return Remainder(call.Get(), call.Get("other")); }},
      {"fmod",
       [](Call call) {
         return call.Get().Apply("Mod", {call.Get("other")}, {{"fmod", int64_t{1}}});
       }},
      {"pow", Binary("Pow", "exponent")},
      {"maximum", Binary("Max")},
      {"minimum", Binary("Min")},
      {"atan2", [](Call call) { return ArcTangent(call.Get(), call.Get("other")); }},
      {"hypot",
       [](Call call) {
         return (call.Get() * call.Get() + call.Get("other") * call.Get("other")).Apply("Sqrt");
       }},
      {"addcmul",
       [](Call call) {
         return call.Get() + call.Get("tensor1") * call.Get("tensor2") * call.Get("value");
       }},
      {"lerp",
       [](Call call) { return call.Get() + call.Get("weight") * (call.Get("end") - call.Get()); }},
      {"hardtanh", [](Call call) { return Clamp(call, "min_val", "max_val"); }},
      {"where",
       [](Call call) {
         return call.Get().Where(call.Get("condition", Type::Bool), call.Get("other"));
       }},
      {"masked_fill",
       [](Call call) { return call.Get("value").Where(call.Raw("mask"), call.Get()); }},

      {"eq", Comparison("Equal")},
      {"ne", Comparison("Equal", /*negated=*/true)},
      {"lt", Comparison("Less")},
      {"le", Comparison("LessOrEqual")},
      {"gt", Comparison("Greater")},
      {"ge", Comparison("GreaterOrEqual")},
  };
  for (const char* name : {"clamp", "clamp_min", "clamp_max"})
    all[name] = [](Call call) { return Clamp(call, "min", "max"); };
  for (const char* op : {"Abs",     "Acos", "Asin",  "Atan", "Ceil", "Cos",        "Cosh",
                         "Erf",     "Exp",  "Floor", "Log",  "Neg",  "Reciprocal", "Round",
                         "Sigmoid", "Sign", "Sin",   "Sinh", "Sqrt", "Tan",        "Tanh"})
    all[absl::AsciiStrToLower(op)] = Unary(op);
  for (const char* op : {"And", "Not", "Or", "Xor"}) {
    all["logical_" + absl::AsciiStrToLower(op)] = Logic(op, /*bitwise=*/false);
    all["bitwise_" + absl::AsciiStrToLower(op)] = Logic(op, /*bitwise=*/true);
  }
  return all;
}

}  // namespace dreamweir::onnx
