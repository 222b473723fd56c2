#pragma once

#include <vector>

#include "common/agents/sac/networks.h"
#include "common/nn/kernels/cpu/matrix.h"

namespace dreamweir::agents::sac {

// Runs a Network forwards and backwards on the CPU, without autograd and in buffers of its own. It
// reads the network's live parameters. Not thread-safe.
class NetworkPass {
 public:
  using Matrix = nn::fused::Matrix;

  static bool Handles(const Network& network);

  NetworkPass(const Network& network, int64_t rows);

  // Returns the outputs, which last until the next call. `input` must last until Backward().
  Matrix Forward(Matrix input);

  // The caller fills this in after Forward(), and then calls one of the two below.
  Matrix output_gradient() const { return stages_.back().gradient; }
  // Writes the parameters' gradients.
  void Backward() { Propagate(/*trains=*/true); }
  // Adds the gradient of the input's last columns to `out`. It must follow a Backward() with the
  // same weights, whose transposes it uses.
  void BackwardToInput(Matrix out);

 private:
  struct Stage {
    nn::Layer layer;  // A norm alone has no weight.
    // If set, the input of the stage with that index is added to this one's result.
    std::optional<size_t> skip_from;
    Matrix input, projected, values, gradient;
    Tensor transposed;
  };

  // Turns each stage's gradient into that of its product, from the last stage to the first.
  void Propagate(bool trains);

  std::vector<Tensor> memory_;
  std::vector<Stage> stages_;
};

}  // namespace dreamweir::agents::sac
