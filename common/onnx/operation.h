// Gives a translation access to one call of a trace, by the names in the operator's schema.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/onnx/builder.h"

namespace dreamweir::onnx {

// Returns the type in which values of `type` are computed with. ONNX Runtime has few kernels for
// any other.
Type ForArithmetic(Type type);

class Operation {
 public:
  // `values` has the ONNX value of each traced one so far, and gets those of constants.
  Operation(const nn::Trace& trace, const nn::Trace::Call& call, Builder& builder,
            std::vector<std::optional<Value>>& values)
      : trace_(trace), call_(call), builder_(builder), values_(values) {}

  Builder& builder() const { return builder_; }
  // These describe a result.
  const nn::Extents& shape(int index = 0) const { return Result(index).shape; }
  Type type() const { return Result(0).type; }
  int64_t result_count() const { return std::ssize(call_.results); }

  // An argument that is None is not there.
  bool Has(std::string_view name) const { return call_.arguments.contains(name); }
  // Returns a tensor as it is.
  Value Raw(std::string_view name = "self") const { return ValueOf(At(name).values.at(0)); }
  // Returns a tensor or a number in `type`; by default, in that of the first result's arithmetic.
  Value Get(std::string_view name, Type type) const;
  Value Get(std::string_view name = "self") const { return Get(name, ForArithmetic(type())); }
  const nn::Extents& ShapeOf(std::string_view name = "self") const;
  int64_t RankOf(std::string_view name = "self") const { return std::ssize(ShapeOf(name)); }
  // Returns the type in which PyTorch would compare two arguments.
  Type CommonType(std::string_view one, std::string_view other) const;

  struct Item {
    Value value;
    nn::Extents shape;
  };
  std::vector<std::optional<Item>> List(std::string_view name) const;

  const nn::Extents& ExtentsOf(std::string_view name) const { return At(name).integers; }
  // These throw if an integer depends on the number of rows.
  Integers Ints(std::string_view name) const;
  int64_t Int(std::string_view name) const { return Ints(name).at(0); }
  // Returns an argument that lists one integer for all `count` axes, or one for each.
  Integers IntsFor(std::string_view name, int64_t count) const;
  // Returns `dim` as axes of `self` from 0. Without any, it means all.
  Integers Axes(std::string_view name = "dim") const;
  int64_t Axis() const { return Axes().at(0); }

  // For None, these return `otherwise`, false and an empty text.
  double Real(std::string_view name, double otherwise) const;
  bool Flag(std::string_view name) const;
  std::string Text(std::string_view name) const;

  Value ValueOf(int64_t traced) const;

 private:
  const nn::Trace::Argument& At(std::string_view name) const;
  const nn::Trace::Value& Result(int index) const { return trace_.values[call_.results.at(index)]; }

  const nn::Trace& trace_;
  const nn::Trace::Call& call_;
  Builder& builder_;
  std::vector<std::optional<Value>>& values_;
};

// Holds what a translation gives for each result. They may be of any type, and are then cast.
struct Results : std::vector<Value> {
  using std::vector<Value>::vector;
  Results(const Value& only) : std::vector<Value>{only} {}  // NOLINT(google-explicit-constructor)
};

using Translation = std::function<Results(const Operation&)>;
// The keys are names as a trace has them.
using Translations = std::map<std::string, Translation>;

// Each of these is a file of the folder translations.
Translations ElementTranslations();
Translations AxisTranslations();
Translations ShapeTranslations();
Translations LayerTranslations();

}  // namespace dreamweir::onnx
