// UNREAL's auxiliary loss: predict how much each cell of an image will change.
#pragma once

#include <optional>
#include <string>

#include "common/agents/model_free/optimizer.h"
#include "common/agents/model_free/torso.h"

namespace dreamweir::agents::model_free {

// What is to be predicted.
class PixelTask {
 public:
  PixelTask(const v1::ExperimentSpec& spec, const Spaces& spaces);

  bool enabled() const { return spec_.enabled(); }
  double scale() const { return spec_.scale(); }
  // Along one side.
  int64_t cells() const { return crop_ / spec_.cell(); }
  // [rows, sequences, cells, cells], from rows whose frames are not stacked.
  Tensor Returns(const Tensors& rows) const;

 private:
  v1::PixelControlSpec spec_;
  std::string column_;
  int64_t crop_ = 0;
};

// A dueling head that enlarges a coarse grid: each cell's Q is a value, plus an advantage that is
// linear in the encoded action. Without pixel control it has no parameters and adds no loss.
class PixelHead {
 public:
  PixelHead(const nn::Scope& scope, const NetworkConfig& network_config, int64_t in);

  // For the trained steps: `hidden` from the torso, and an Experience's actions and pixel returns.
  void AddLoss(const Tensor& hidden, const Tensor& actions, const Tensor& returns,
               Loss& loss) const;

 private:
  PixelTask task_;
  Tensor centring_;  // Takes the mean over its choices from each one-hot action.
  nn::Layer grid_;
  std::optional<nn::Convolution> output_;
};

}  // namespace dreamweir::agents::model_free
