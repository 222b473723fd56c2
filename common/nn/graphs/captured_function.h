#pragma once

#include <absl/status/status.h>

#include <functional>
#include <optional>

#include "common/nn/core/noise.h"
#include "common/nn/graphs/recording.h"

namespace dreamweir::nn {

// Replays a function of tensors and noise as a CUDA graph. The function must run the same
// operations on the same shapes each time, and must not read values back to the host.
class CapturedFunction {
 public:
  using Function = std::function<Tensors(const Tensors& inputs, const Noise& noise)>;

  // Captures `function` on zeros, then checks a replay on `inputs` against a direct call. Each
  // input is [count, ...]. After an error, ready() is false.
  absl::Status Capture(GraphRecorder& recorder, const Function& function, const Tensors& inputs);
  bool ready() const { return !recording_.empty(); }

  // Replays the graph. The next call overwrites the returned tensors.
  const Tensors& operator()(const Tensors& inputs, const Noise& noise);

 private:
  Collective alone_;
  Recording recording_{alone_};
  Tensors inputs_, outputs_;
  std::optional<HeldNoise> noise_;
};

}  // namespace dreamweir::nn
