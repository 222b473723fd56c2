#pragma once

#include <map>
#include <string>

#include "common/nn/core/noise.h"

namespace dreamweir::onnx {

// Makes a policy's noise from standard normal numbers that the caller of an ONNX model supplies.
// Zeros give the median of each draw.
//
// A planner draws hundreds of thousands of numbers for each action. A draw with leading axes is
// therefore a window of a fixed random table, and one supplied number says where that lies.
class SuppliedNoise final : public nn::Noise {
 public:
  // `normals` has [rows, width] for the name of each draw. A draw that it lacks gets zeros.
  SuppliedNoise(Tensors normals, int64_t rows) : normals_(std::move(normals)), rows_(rows) {}

  Tensor Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                  int64_t width) const override;

  // Returns how many numbers of each row the draws so far have needed.
  const std::map<std::string, int64_t>& widths() const { return widths_; }

 private:
  Tensors normals_;
  int64_t rows_;
  mutable std::map<std::string, int64_t> widths_;
};

}  // namespace dreamweir::onnx
