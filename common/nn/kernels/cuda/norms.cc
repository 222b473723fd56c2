#include "common/nn/kernels/cuda/norms.h"

#include <algorithm>

#include "common/nn/kernels/cuda/launch.h"

namespace dreamweir::nn::gpu {
namespace {

using fused::Record;
using fused::TensorList;

// Runs a norm on `rows`, which is `input` in another shape, or receives its maxima with `corners`.
Tensor RunNorm(const Layer& layer, const Tensor& input, const Tensor& rows, const Tensor& out,
               int64_t coarse_width = 0, const Tensor& corners = {}) {
  NormRows norm = NormOf(layer, rows);
  norm.coarse_width = coarse_width;
  const auto pooling = [corners](const Tensor& fine) {
    return corners.defined() ? Pooling{RowsOf(fine), Data<uint16_t>(corners), fine.size(2) / 2}
                             : Pooling{};
  };
  Launch(rows.device(), norm.rows, norm.width, NormForward{norm, RowsOf(out), pooling(input)});
  // The image before pooling is not kept, since it is the largest tensor of an update.
  const auto backward = [=, shape = input.sizes().vec()](const TensorList& incoming) {
    const Tensor gradient = rows.new_empty(shape);
    const Rows of_rows = corners.defined() ? Rows() : RowsOf(gradient.view(rows.sizes()));
    TensorList gradients = LaunchWithSums(
        {.in = norm, .incoming = RowsOf(incoming[0]), .out = of_rows, .pooling = pooling(gradient)},
        layer);
    gradients.push_back(gradient);
    return gradients;
  };
  return Record({layer.bias, layer.scale, input}, {out}, backward)[0];
}

void RunGroupNorm(const GroupNormRows& norm, const Tensor& out, const Tensor& totals) {
  const int64_t packs = CountPacks(norm.channels);
  const int64_t images = out.size(0);
  Launch(out.device(), images * norm.stripes * packs, 1, GroupNormSums{norm});
  Launch(out.device(), images * (norm.channels / norm.group_size), kPack * norm.group_size,
         GroupNormTotals{norm, RowsOf(totals)});
  Launch(out.device(), images * norm.pixels * packs, 1, GroupNormApply{norm, RowsOf(out)});
}

}  // namespace

NormRows NormOf(const Layer& layer, const Tensor& projected) {
  const int64_t width = projected.size(-1);
  return {RowsOf(projected),
          RowsOf(layer.bias),
          RowsOf(layer.scale),
          projected.numel() / width,
          width,
          static_cast<float>(layer.eps)};
}

TensorList LaunchWithSums(NormBackward kernel, const Layer& layer) {
  // These are enough lanes to keep a GPU's memory busy, with sums that are small beside the rows.
  constexpr int64_t kMostSums = 1 << 19, kFewestRows = 8;
  kernel.groups = std::min((kernel.in.rows + kFewestRows - 1) / kFewestRows,
                           std::max<int64_t>(128, kMostSums / kernel.in.width));
  const Tensor sums = layer.bias.new_empty({kernel.groups, 2, kernel.in.width});
  kernel.sums = RowsOf(sums);
  Launch(sums.device(), kernel.groups, kernel.in.width, kernel);
  return sums.sum(0).unbind();
}

Tensor Activate(const Layer& layer, const Tensor& projected) {
  const Tensor x =
      projected.dim() == 2 && projected.stride(1) == 1 ? projected : projected.contiguous();
  return RunNorm(layer, x, x.detach(), x.new_empty(x.sizes()));
}

Tensor PoolAndActivate(const Layer& layer, const Tensor& images) {
  TORCH_CHECK(images.size(1) % 2 == 0 && images.size(2) % 2 == 0, "pooling needs even sides");
  const Tensor maxima =
      images.new_empty({images.size(0), images.size(1) / 2, images.size(2) / 2, images.size(3)});
  const Tensor corners = images.new_empty(
      {maxima.numel() / images.size(3), CountPacks(images.size(3))}, torch::kUInt16);
  return RunNorm(layer, images.contiguous(), maxima, torch::empty_like(maxima), 0, corners);
}

Tensor UpsampleAndActivate(const Layer& layer, const Tensor& corners) {
  const Tensor x = corners.contiguous();
  const Tensor out = x.new_empty({x.size(0), 2 * x.size(1), 2 * x.size(2), x.size(3) / 4});
  return RunNorm(layer, x, x.detach().view({-1, out.size(3)}), out, x.size(2));
}

Tensor GroupNorm(const Tensor& x, int64_t groups, double eps, const Tensor& gain,
                 const Tensor& shift, bool has_silu, torch::ScalarType type) {
  constexpr int64_t kPixelsInStripe = 32, kMostStripes = 128;
  const Tensor input = x.contiguous();
  const int64_t images = x.size(0), pixels = x.size(1) * x.size(2), channels = x.size(3);
  const int64_t stripes = std::clamp<int64_t>(pixels / kPixelsInStripe, 1, kMostStripes);
  const Tensor moments = gain.new_empty({images, 2, channels});
  const Tensor sums = gain.new_empty({images, stripes, 2, channels});
  const GroupNormRows norm{
      RowsOf(input), RowsOf(gain), RowsOf(shift),     RowsOf(moments), RowsOf(sums),
      pixels,        channels,     channels / groups, stripes,         static_cast<float>(eps),
      has_silu};
  const Tensor out = input.new_empty(input.sizes(), type);
  RunGroupNorm(norm, out, {});
  return Record(
      {input, shift, gain}, {out},
      [norm, input, moments, held = TensorList{gain, shift, sums}](const TensorList& incoming) {
        const Tensor of_x = torch::empty_like(input);
        const Tensor gradient_moments = torch::empty_like(moments);
        const Tensor totals = torch::empty_like(moments);
        GroupNormRows backward = norm;
        backward.incoming = RowsOf(incoming[0]);
        backward.gradient_moments = RowsOf(gradient_moments);
        RunGroupNorm(backward, of_x, totals);
        return TensorList{of_x, totals.select(1, 0), totals.select(1, 1)};
      })[0];
}

}  // namespace dreamweir::nn::gpu
