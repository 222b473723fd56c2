#include "common/nn/layers/recurrent_core.h"

#include <ATen/record_function.h>

#include "common/nn/kernels/cpu/recurrent_core.h"
#include "common/nn/kernels/cuda/operations.h"
#include "common/nn/kernels/cuda/recurrent_core.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn {

RecurrentCore::RecurrentCore(const Scope& scope, Cell cell, int64_t in, int64_t size)
    : cell_(cell), size_(size) {
  const int64_t gates = (cell == Cell::kLstm ? 4 : 3) * size;
  input_ = Layer::Linear(scope / "input", in, gates);
  recurrent_ = {.weight = scope.Random("recurrent", {size, gates}, size),
                .bfloat16 = scope.bfloat16()};
}

Tensor RecurrentCore::operator()(const Tensor& inputs, const Tensor& is_first,
                                 const Tensor& state) const {
  RECORD_USER_SCOPE("scan");
  const Tensor projected = input_(inputs);
  if (fused::Handles(projected, recurrent_.bfloat16))
    return fused::ScanRecurrentCore(cell_, projected, recurrent_, is_first, state);
  if (gpu::Handles(projected))
    return gpu::ScanRecurrentCore(cell_, projected, recurrent_, is_first, state);

  const Tensor forgets = (is_first != 0).unsqueeze(-1);
  std::vector<Tensor> states = projected.unbind(0);
  for (int64_t t = 0; t < std::ssize(states); ++t)
    states[t] =
        Step(states[t], (t == 0 ? state.detach() : states[t - 1]).masked_fill(forgets[t], 0));
  return torch::stack(states);
}

Tensor RecurrentCore::Step(const Tensor& projected, const Tensor& state) const {
  const Tensor h = state.narrow(-1, 0, size_);
  const std::vector<Tensor> gates = (projected + recurrent_.Project(h)).split(size_, -1);
  if (cell_ == Cell::kGru)
    return h.lerp((gates[0].sigmoid() * gates[1]).tanh(), (gates[2] - 1).sigmoid());
  const Tensor c = (gates[1] + 1).sigmoid() * state.narrow(-1, size_, size_) +
                   gates[0].sigmoid() * gates[2].tanh();
  return torch::cat({gates[3].sigmoid() * c.tanh(), c}, -1);
}

}  // namespace dreamweir::nn
