#pragma once

#include <absl/status/status.h>

#include <functional>
#include <optional>

#include "common/nn/core/noise.h"
#include "common/nn/graphs/recording.h"

namespace dreamweir::nn {

// A function of tensors and noise, replayed as a graph. It must run the same operations on the same
// shapes each time, and read nothing back.
class CapturedFunction {
 public:
  using Function = std::function<Tensors(const Tensors& inputs, const Noise& noise)>;

  // Captures `function` on zeros, and checks a replay on `inputs` against a plain call. Inputs are
  // [count, ...]. After an error it is not `ready`.
  absl::Status Capture(GraphRecorder& recorder, const Function& function, const Tensors& inputs);
  bool ready() const { return !recording_.empty(); }

  // The next call overwrites the result.
  const Tensors& operator()(const Tensors& inputs, const Noise& noise);

 private:
  Collective alone_;
  Recording recording_{alone_};
  Tensors inputs_, outputs_;
  std::optional<HeldNoise> noise_;
};

}  // namespace dreamweir::nn
