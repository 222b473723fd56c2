#include "common/nn/kernels/cuda/operations.h"

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cuda/launch.h"

namespace dreamweir::nn::gpu {
namespace {

using fused::Record;
using fused::TensorList;

Tensor OnePerRow(const Tensor& logits) {
  return logits.new_empty(logits.sizes().slice(0, logits.dim() - 1));
}

}  // namespace

Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter) {
  const Tensor x = projected.contiguous();
  const Tensor before = deter.contiguous();
  const Tensor after = torch::empty_like(before);
  const CellRows cell = GruRowsOf(gates, x, before, {});
  const int64_t items = before.numel() / cell.width * cell.items_per_row();
  Launch(x.device(), items, 1, GruForward{cell, RowsOf(after)});
  return Record(
      {x, gates.bias, before}, {after}, [=, bias = gates.bias](const TensorList& incoming) {
        const Tensor of_x = torch::empty_like(x);
        const Tensor of_before = torch::empty_like(before);
        Launch(x.device(), items, 1,
               GruBackward{cell, {RowsOf(incoming[0])}, RowsOf(of_x), RowsOf(of_before)});
        return TensorList{of_x,
                          of_x.view({-1, bias.numel()}).sum(0, /*keepdim=*/false, torch::kFloat32),
                          of_before};
      })[0];
}

void SampleInto(const Categoricals& shape, const Tensor& logits, const Tensor& uniform,
                const Tensor& classes, const Tensor& one_hot) {
  Launch(logits.device(), classes.numel(), 1,
         SampleForward{LatentsOf(shape, logits.contiguous()), Data(uniform.contiguous()),
                       Data<uint8_t>(classes), RowsOf(one_hot)});
}

Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform) {
  Tensor classes = uniform.new_empty(uniform.sizes(), torch::kUInt8);
  SampleInto(shape, logits, uniform, classes, {});
  return classes;
}

std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform) {
  const Tensor x = logits.contiguous();
  const Tensor one_hot = torch::empty_like(x);
  const Tensor classes = uniform.new_empty(uniform.sizes(), torch::kUInt8);
  SampleInto(shape, x, uniform, classes, one_hot);
  return {classes, Record({x}, {one_hot}, [x, shape](const TensorList& incoming) {
            const Tensor gradient = torch::empty_like(x);
            Launch(x.device(), x.numel() / shape.classes, 1,
                   SampleBackward{LatentsOf(shape, x), {RowsOf(incoming[0])}, RowsOf(gradient)});
            return TensorList{gradient};
          })[0]};
}

Tensor ScaledBytes(const Tensor& bytes, float offset, torch::ScalarType type) {
  const Tensor input = bytes.contiguous();
  Tensor out = torch::empty_like(input, type);
  Launch(out.device(), CountPacks(out.numel()), 1,
         ScaleBytes{Data<uint8_t>(input), out.numel(), offset, RowsOf(out)});
  return out;
}

Tensor UpsampleToPixels(const Tensor& corners, const Tensor& bias) {
  const Tensor x = corners.contiguous();
  const int64_t channels = bias.numel();
  const Tensor pixels = bias.new_empty({x.size(0), 2 * x.size(1), 2 * x.size(2), channels});
  const SigmoidPixels forward{RowsOf(x.view({-1, channels})), Data(bias), channels, x.size(2),
                              Data(pixels)};
  Launch(x.device(), pixels.numel(), 1, forward);
  const auto backward = [=, shape = x.sizes().vec(),
                         options = x.options()](const TensorList& incoming) {
    const Tensor gradient = torch::empty({pixels.numel() / channels, channels}, options);
    SigmoidPixels kernel = forward;
    kernel.corners = RowsOf(gradient);
    kernel.incoming = Data(incoming[0]);
    Launch(pixels.device(), pixels.numel(), 1, kernel);
    return TensorList{gradient.view(shape), gradient.sum(0, /*keepdim=*/false, torch::kFloat32)};
  };
  return Record({x, bias}, {pixels}, backward)[0];
}

Tensor SquaredPixelError(const Tensor& pixels, const Tensor& bytes) {
  const Tensor x = pixels.contiguous();
  const Tensor target = bytes.contiguous();
  const Tensor out = OnePerRow(x);
  const PixelError forward{Data(x), Data<uint8_t>(target), x.size(-1), Data(out)};
  Launch(x.device(), out.numel(), forward.width, forward);
  return Record({x}, {out}, [x, target, forward](const TensorList& incoming) {
    const Tensor gradient = torch::empty_like(x);
    PixelError kernel = forward;
    kernel.out = Data(gradient);
    kernel.incoming = Data(incoming[0]);
    Launch(x.device(), incoming[0].numel(), kernel.width, kernel);
    return TensorList{gradient};
  })[0];
}

Tensor MeanOfTwoHot(const Tensor& logits, const Tensor& bins) {
  const Tensor x = logits.contiguous();
  Tensor out = OnePerRow(x.detach());
  Launch(x.device(), out.numel(), bins.numel(),
         TwoHotMean{{Data(x), Data(bins), bins.numel()}, Data(out)});
  return out;
}

Tensor LossOfTwoHot(const Tensor& logits, const Tensor& bins,
                    const std::vector<TwoHot::Target>& targets) {
  TORCH_CHECK(!targets.empty() && targets.size() <= TwoHotLoss::kMostTargets,
              "too many or no two-hot targets");
  const Tensor x = logits.contiguous();
  const Tensor out = OnePerRow(x.detach());
  TwoHotLoss forward{.in = {Data(x), Data(bins), bins.numel()}, .out = Data(out)};
  TensorList held = {bins};
  for (size_t t = 0; t < TwoHotLoss::kMostTargets; ++t) {
    const TwoHot::Target target =
        t < targets.size() ? targets[t] : TwoHot::Target{targets[0].value, 0};
    TORCH_CHECK(target.value.numel() == out.numel(), "a two-hot target does not match its logits");
    forward.values[t] = Data(held.emplace_back(target.value.contiguous()));
    forward.weights[t] = static_cast<float>(target.weight);
  }
  Launch(x.device(), out.numel(), bins.numel(), forward);
  return Record({x}, {out}, [x, held, forward](const TensorList& incoming) {
    const Tensor gradient = torch::empty_like(x);
    TwoHotLoss backward = forward;
    backward.out = Data(gradient);
    backward.incoming = Data(incoming[0]);
    Launch(x.device(), incoming[0].numel(), backward.in.count, backward);
    return TensorList{gradient};
  })[0];
}

}  // namespace dreamweir::nn::gpu
