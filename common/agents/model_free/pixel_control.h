// Implements UNREAL's auxiliary loss, which predicts how much each cell of an image will change.
#pragma once

#include <optional>
#include <string>

#include "common/agents/model_free/optimizer.h"
#include "common/agents/model_free/torso.h"

namespace dreamweir::agents::model_free {

// Computes the targets of pixel control.
class PixelTask {
 public:
  PixelTask(const v1::ExperimentSpec& spec, const Spaces& spaces);

  bool enabled() const { return spec_.enabled(); }
  double scale() const { return spec_.scale(); }
  // Returns the number of cells along one side.
  int64_t cells() const { return crop_ / spec_.cell(); }
  // Returns the targets, [rows, sequences, cells, cells]. The frames of `rows` must not be stacked.
  Tensor Returns(const Tensors& rows) const;

 private:
  v1::PixelControlSpec spec_;
  std::string column_;
  int64_t crop_ = 0;
};

// Implements a dueling head that upsamples a coarse grid. Each cell's Q is a value, plus an
// advantage that is linear in the encoded action. Without pixel control it has no parameters and
// adds no loss.
class PixelHead {
 public:
  PixelHead(const nn::Scope& scope, const NetworkConfig& network_config, int64_t in);

  // Adds the loss of the trained steps. `hidden` comes from the torso, and `actions` and `returns`
  // from an Experience.
  void AddLoss(const Tensor& hidden, const Tensor& actions, const Tensor& returns,
               Loss& loss) const;

 private:
  PixelTask task_;
  Tensor centring_;  // Subtracting it centres each one-hot action over its choices.
  nn::Layer grid_;
  std::optional<nn::Convolution> output_;
};

}  // namespace dreamweir::agents::model_free
