// Converts between the arrays that an environment gives and takes, and the columns of its rows. It
// does in tensors what the Python package's Layout does, except that it does not resize an image or
// turn it grey.
#pragma once

#include <map>
#include <string>

#include "common/data/space.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::onnx {

class RawSpaces {
 public:
  // Without a layout in `spaces`, the arrays are the columns themselves.
  explicit RawSpaces(const Spaces& spaces);

  // Returns a valid input of `rows` raw observations, given the columns of as many.
  Tensor ExampleOf(const std::string& name, const Tensor& column) const;
  // Each of these has a first axis of rows.
  Tensor ToColumn(const std::string& observation, const Tensor& raw) const;
  Tensor FromColumn(const std::string& action, const Tensor& column) const;

 private:
  struct Observation {
    ArrayType column;
    Shape shape;
    torch::ScalarType type;
    std::vector<int64_t> choices, starts;  // Of discrete values, which become one-hot vectors.
    std::vector<int64_t> axes;             // Of an image, in the order of the column's.
    double offset = 0, scale = 1;          // These make bytes of an image's values.
  };
  struct Action {
    Shape shape;
    Tensor starts, low, high;
  };

  std::map<std::string, Observation> observations_;
  std::map<std::string, Action> actions_;
};

}  // namespace dreamweir::onnx
