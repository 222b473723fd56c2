// Records the ATen calls that a function makes on a batch, in a form that holds for any number of
// rows.
#pragma once

#include <ATen/core/ivalue.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

// An integer that may grow with the number of rows.
struct Extent {
  bool operator==(const Extent&) const = default;

  int64_t constant = 0;
  int64_t per_row = 0;
};
using Extents = std::vector<Extent>;

// No call changes a value: an operation in place gives a new one.
struct Trace {
  static constexpr int64_t kNone = -1;

  struct Value {
    torch::ScalarType type;
    Extents shape;
    Tensor constant;     // It is defined unless the value is an input or the result of a call.
    std::string weight;  // If the constant is one of the weights, this is its name.
  };
  // A tensor or a list of them is in `values`, an integer or a list of them in `integers`, and
  // anything else in `literal`.
  struct Argument {
    std::vector<int64_t> values;
    Extents integers;
    c10::IValue literal;
  };
  struct Call {
    std::string name;  // Such as "add", for every overload of aten::add and aten::add_.
    std::map<std::string, Argument, std::less<>> arguments;  // Those that are None are left out.
    std::vector<int64_t> results;
  };

  // Returns, for each value, whether one of `wanted` depends on it.
  std::vector<bool> Needed(const std::vector<int64_t>& wanted) const;

  std::vector<Value> values;
  std::vector<Call> calls;
  std::map<std::string, int64_t> inputs, outputs;
};

struct TraceOptions {
  // Returns the function's inputs for this many rows.
  absl::FunctionRef<Tensors(int64_t rows)> inputs;
  const Tensors& weights;
  // Returns whether to record an operator that LibTorch defines by others as one call.
  absl::FunctionRef<bool(const std::string& name)> keeps_whole;
};

// Calls `function` with two numbers of rows, on the CPU and without fused kernels or gradients.
// Throws if the calls depend on a tensor's values, or if a tensor is changed through another view
// of it. No other thread may be computing.
Trace MakeTrace(absl::FunctionRef<Tensors(const Tensors&)> function, const TraceOptions& options);

// Returns whether this thread is within MakeTrace().
bool IsTracing();

}  // namespace dreamweir::nn
