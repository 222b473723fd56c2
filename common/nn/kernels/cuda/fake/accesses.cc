#include "common/nn/kernels/cuda/fake/accesses.h"

#include <absl/functional/overload.h>

namespace dreamweir::nn::gpu::fake {
namespace {

template <typename T>
Accesses::Range Of(const T* start, int64_t count = 1) {
  return {start, count * int64_t{sizeof(T)}};
}

Accesses::Range Of(const Rows& rows, int64_t count) {
  return {rows.data, count * (rows.bfloat16 ? 2 : 4)};
}

using Ranges = std::vector<Accesses::Range>;

Ranges operator+(Ranges all, const Ranges& more) {
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

Ranges RangesOf(const NormRows& in, const Pooling& pooling) {
  const int64_t values = in.rows * in.width;
  return {Of(in.x, values), Of(in.bias, in.width), Of(in.scale, in.width),
          Of(pooling.fine, 4 * values), Of(pooling.corners, in.rows * CountPacks(in.width))};
}

Ranges RangesOf(const NormForward& k) {
  return RangesOf(k.in, k.pooling) + Ranges{Of(k.out, k.in.rows * k.in.width)};
}

Ranges RangesOf(const NormBackward& k) {
  const int64_t values = k.in.rows * k.in.width;
  return RangesOf(k.in, k.pooling) +
         Ranges{Of(k.incoming, values), Of(k.out, values), Of(k.sums, 2 * k.groups * k.in.width)};
}

Ranges RangesOf(const StepGradient& sum, int64_t own, int64_t others) {
  return {Of(sum.own, own), Of(sum.more, others), Of(sum.later, others),
          Of(sum.later_product, others), Of(sum.keep.flags)};
}

Ranges RangesOf(const CellRows& in, int64_t units, int64_t gates) {
  return {Of(in.product, gates * units),
          Of(in.addend, gates * (in.addend.stride == 0 ? in.width : units)), Of(in.before, units),
          Of(in.keep.flags)};
}

int64_t UnitsOf(const CellRows& in, int64_t items) { return items / in.items_per_row() * in.width; }

Ranges RangesOf(const GroupNormRows& in, int64_t images) {
  const int64_t vectors = images * in.channels;
  return {Of(in.x, vectors * in.pixels), Of(in.incoming, vectors * in.pixels),
          Of(in.gain, vectors),          Of(in.shift, vectors),
          Of(in.moments, 2 * vectors),   Of(in.gradient_moments, 2 * vectors)};
}

}  // namespace

Accesses AccessesOf(const AnyKernel& kernel, int64_t items, int64_t width) {
  const int64_t all = items * width;
  const absl::Overload describe{
      [&](const NormForward& k) -> Accesses { return {"NormForward", RangesOf(k)}; },
      [&](const NormBackward& k) -> Accesses { return {"NormBackward", RangesOf(k)}; },
      [&](const Both<NormForward>& k) -> Accesses {
        return {"NormForward", RangesOf(k.first) + RangesOf(k.second)};
      },
      [&](const Both<NormBackward>& k) -> Accesses {
        return {"NormBackward", RangesOf(k.first) + RangesOf(k.second)};
      },
      [&](const GruForward& k) -> Accesses {
        const int64_t units = UnitsOf(k.in, items);
        return {"GruForward",
                RangesOf(k.in, units, 3) +
                    Ranges{Of(k.out, units), Of(k.rounded, units), Of(k.carry.rows, units)}};
      },
      [&](const GruBackward& k) -> Accesses {
        const int64_t units = UnitsOf(k.in, items);
        return {"GruBackward", RangesOf(k.in, units, 3) + RangesOf(k.incoming, units, units) +
                                   Ranges{Of(k.of_gates, 3 * units), Of(k.of_before, units)}};
      },
      [&](const LstmForward& k) -> Accesses {
        const int64_t units = UnitsOf(k.in, items);
        return {"LstmForward",
                RangesOf(k.in, units, 4) + Ranges{Of(k.out, 2 * units), Of(k.carry.rows, units)}};
      },
      [&](const LstmBackward& k) -> Accesses {
        const int64_t units = UnitsOf(k.in, items);
        return {"LstmBackward", RangesOf(k.in, units, 4) + RangesOf(k.incoming, 2 * units, units) +
                                    Ranges{Of(k.of_gates, 4 * units), Of(k.of_before, units)}};
      },
      [&](const GroupNormSums& k) -> Accesses {
        const int64_t stripes = items / CountPacks(k.in.channels);
        return {"GroupNormSums", RangesOf(k.in, stripes / k.in.stripes) +
                                     Ranges{Of(k.in.sums, 2 * stripes * k.in.channels)}};
      },
      [&](const GroupNormTotals& k) -> Accesses {
        const int64_t vectors = 2 * items * k.in.group_size;
        return {
            "GroupNormTotals",
            {Of(k.in.sums, vectors * k.in.stripes), Of(k.in.gain, vectors / 2),
             Of(k.in.moments, vectors), Of(k.in.gradient_moments, vectors), Of(k.totals, vectors)}};
      },
      [&](const GroupNormApply& k) -> Accesses {
        const int64_t rows = items / CountPacks(k.in.channels);
        return {"GroupNormApply",
                RangesOf(k.in, rows / k.in.pixels) + Ranges{Of(k.out, rows * k.in.channels)}};
      },
      [&](const SigmoidPixels& k) -> Accesses {
        return {"SigmoidPixels",
                {Of(k.corners, items), Of(k.bias, k.channels), Of(k.pixels, items),
                 Of(k.incoming, items)}};
      },
      [&](const ScaleBytes& k) -> Accesses {
        return {"ScaleBytes", {Of(k.bytes, k.count), Of(k.out, k.count)}};
      },
      [&](const PixelError& k) -> Accesses {
        return {"PixelError",
                {Of(k.pixels, all), Of(k.bytes, all),
                 Of(k.out, k.incoming == nullptr ? items : all), Of(k.incoming, items)}};
      },
      [&](const SampleForward& k) -> Accesses {
        const int64_t values = items * k.in.count;
        return {"SampleForward",
                {Of(k.in.logits, values), Of(k.uniform, items), Of(k.classes, items),
                 Of(k.one_hot, values), Of(k.product, values),
                 Of(k.bias, k.in.variables * k.in.count), Of(k.carry.rows, values)}};
      },
      [&](const SampleBackward& k) -> Accesses {
        const int64_t values = items * k.in.count;
        return {"SampleBackward",
                RangesOf(k.incoming, values, values) +
                    Ranges{Of(k.in.logits, values), Of(k.out, values), Of(k.addend, values)}};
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
