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

Tensor SampleClasses(const Categoricals& shape, const Tensor& logits, const Tensor& uniform,
                     float* one_hot) {
  Tensor classes = torch::empty(uniform.sizes(), uniform.options().dtype(torch::kUInt8));
  Launch(logits.device(), classes.numel(), 1,
         SampleForward{Data(logits), Data(uniform.contiguous()), shape.classes,
                       static_cast<float>(shape.unimix), Data<uint8_t>(classes), one_hot});
  return classes;
}

}  // namespace

Tensor Activate(const Layer& layer, const Tensor& projected) {
  const Tensor x = projected.contiguous();
  const int64_t width = x.size(-1);
  const NormRows rows{ValuesOf(x),
                      Data(layer.bias),
                      Data(layer.scale),
                      x.numel() / width,
                      width,
                      static_cast<float>(layer.eps)};
  const Tensor out = torch::empty_like(x);
  Launch(x.device(), rows.rows, width, NormForward{rows, ValuesOf(out)});
  return Record(
      {x, layer.bias, layer.scale}, {out},
      [x, rows, bias = layer.bias, scale = layer.scale](const TensorList& incoming) {
        // Enough teams to fill a GPU, with sums that still fit its cache.
        const int64_t groups =
            std::min(rows.rows, std::clamp<int64_t>((1 << 20) / rows.width, 256, 8192));
        const Tensor sums = bias.new_empty({groups, 2, rows.width});
        const Tensor gradient = torch::empty_like(x);
        Launch(x.device(), groups, rows.width,
               NormBackward{rows, ValuesOf(incoming[0]), ValuesOf(gradient), Data(sums), groups});
        const Tensor total = sums.sum(0);
        return TensorList{gradient, total[0], total[1]};
      })[0];
}

Tensor GruUpdate(const Layer& gates, const Tensor& projected, const Tensor& deter) {
  const Tensor x = projected.contiguous();
  const Tensor before = deter.contiguous();
  const Tensor after = torch::empty_like(before);
  const Gru forward{
      ValuesOf(x), Data(gates.bias), Data(before), before.size(-1), before.size(-1) / gates.blocks,
      Data(after)};
  Launch(x.device(), before.numel(), 1, forward);
  return Record(
      {x, gates.bias, before}, {after},
      [x, before, forward, bias = gates.bias](const TensorList& incoming) {
        const Tensor x_gradient = torch::empty_like(x);
        const Tensor before_gradient = torch::empty_like(before);
        Gru backward = forward;
        backward.out = Data(before_gradient);
        backward.incoming = Data(incoming[0]);
        backward.gates_gradient = ValuesOf(x_gradient);
        Launch(x.device(), before.numel(), 1, backward);
        return TensorList{
            x_gradient,
            x_gradient.view({-1, bias.numel()}).sum(0, /*keepdim=*/false, torch::kFloat32),
            before_gradient};
      })[0];
}

Tensor Sample(const Categoricals& shape, const Tensor& logits, const Tensor& uniform) {
  return SampleClasses(shape, logits.contiguous(), uniform, nullptr);
}

std::pair<Tensor, Tensor> SampleStraightThrough(const Categoricals& shape, const Tensor& logits,
                                                const Tensor& uniform) {
  const Tensor x = logits.contiguous();
  const Tensor one_hot = torch::empty_like(x);
  const Tensor classes = SampleClasses(shape, x, uniform, Data(one_hot));
  return {classes, Record({x}, {one_hot}, [x, shape](const TensorList& incoming) {
            const Tensor gradient = torch::empty_like(x);
            Launch(x.device(), x.numel() / shape.classes, 1,
                   SampleBackward{Data(x), Data(incoming[0]), shape.classes,
                                  static_cast<float>(shape.unimix), Data(gradient)});
            return TensorList{gradient};
          })[0]};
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
