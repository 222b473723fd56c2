#include "common/nn/kernels/cuda/fake/accesses.h"

#include <absl/functional/overload.h>

namespace dreamweir::nn::gpu::fake {
namespace {

template <typename T>
Accesses::Range Of(const T* start, int64_t count = 1) {
  return {start, count * int64_t{sizeof(T)}};
}

Accesses::Range Of(const Values& values, int64_t count) {
  return {values.data, count * (values.bfloat16 ? 2 : 4)};
}

}  // namespace

Accesses AccessesOf(const AnyKernel& kernel, int64_t items, int64_t width) {
  const int64_t all = items * width;
  const absl::Overload describe{
      [&](const NormForward& k) -> Accesses {
        return {"NormForward",
                {Of(k.in.x, all), Of(k.in.bias, width), Of(k.in.scale, width), Of(k.out, all)}};
      },
      [&](const NormBackward& k) -> Accesses {
        const int64_t values = k.in.rows * width;
        return {"NormBackward",
                {Of(k.in.x, values), Of(k.in.bias, width), Of(k.in.scale, width),
                 Of(k.incoming, values), Of(k.out, values), Of(k.sums, 2 * all)}};
      },
      [&](const Gru& k) -> Accesses {
        return {"Gru",
                {Of(k.gates, 3 * items), Of(k.bias, 3 * k.width), Of(k.before, items),
                 Of(k.out, items), Of(k.incoming, items), Of(k.gates_gradient, 3 * items)}};
      },
      [&](const SampleForward& k) -> Accesses {
        return {"SampleForward",
                {Of(k.logits, items * k.count), Of(k.uniform, items), Of(k.classes, items),
                 Of(k.one_hot, items * k.count)}};
      },
      [&](const SampleBackward& k) -> Accesses {
        const int64_t values = items * k.count;
        return {"SampleBackward",
                {Of(k.logits, values), Of(k.incoming, values), Of(k.out, values)}};
      },
      [&](const TwoHotMean& k) -> Accesses {
        return {"TwoHotMean", {Of(k.in.logits, all), Of(k.in.bins, width), Of(k.out, items)}};
      },
      [&](const TwoHotLoss& k) -> Accesses {
        return {"TwoHotLoss",
                {Of(k.in.logits, all), Of(k.in.bins, width), Of(k.values[0], items),
                 Of(k.values[1], items), Of(k.out, k.incoming == nullptr ? items : all),
                 Of(k.incoming, items)}};
      },
      [&](const PieceSquares& k) -> Accesses {
        return {"PieceSquares",
                {Of(k.pieces, items), Of(k.gradients, all), Of(k.values, all), Of(k.out, items)}};
      },
      [&](const TensorSquares& k) -> Accesses {
        return {"TensorSquares", {Of(k.first_pieces, items), Of(k.of_pieces), Of(k.out, items)}};
      },
      [&](const LaPropSchedule& k) -> Accesses {
        return {"LaPropSchedule", {Of(k.squares, k.tensors), Of(k.steps), Of(k.norm), Of(k.step)}};
      },
      [&](const LaPropUpdate& k) -> Accesses {
        const int64_t twice = 2 * all;  // Read, and written back.
        return {"LaPropUpdate",
                {Of(k.pieces, items), Of(k.squares), Of(k.norm), Of(k.step), Of(k.values, twice),
                 Of(k.gradients, twice), Of(k.mean_squares, twice), Of(k.momenta, twice)}};
      },
      [&](const Uniform& k) -> Accesses { return {"Uniform", {Of(k.out, items)}}; }};
  return std::visit(describe, kernel);
}

}  // namespace dreamweir::nn::gpu::fake
