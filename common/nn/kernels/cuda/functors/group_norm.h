// A group norm on channels-last images, followed by a gain and a shift for each image and channel,
// and optionally by SiLU. Either direction takes three launches: sums over stripes of pixels, their
// totals for each group, and the element-wise result.
#pragma once

#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

struct GroupNormRows {
  // Holds one pixel's normalized values, and the gradients of the values before SiLU.
  struct Terms {
    Pack unit, of_y;
  };

  DW_INLINE Pack Unit(int64_t image, int64_t row, int64_t i) const {
    Pack unit = x.Load(row, i, channels - i);
    const Pack mean = moments.Load(2 * image, i, channels - i);
    const Pack inverse = moments.Load(2 * image + 1, i, channels - i);
    DW_FOR_EACH(j) unit[j] = (unit[j] - mean[j]) * inverse[j];
    return unit;
  }
  DW_INLINE Pack Modulated(int64_t image, int64_t i, Pack unit) const {
    const Pack gains = gain.Load(image, i, channels - i);
    DW_FOR_EACH(j) unit[j] *= gains[j];
    return unit + shift.Load(image, i, channels - i);
  }
  DW_INLINE Terms TermsOf(int64_t image, int64_t row, int64_t i) const {
    Terms terms{Unit(image, row, i), incoming.Load(row, i, channels - i)};
    if (!has_silu) return terms;
    const Pack y = Modulated(image, i, terms.unit);
    DW_FOR_EACH(j) terms.of_y[j] *= fused::SiluSlope(y[j]);
    return terms;
  }
  // The forward pass sums differences from this, since squares far from the mean would cancel.
  DW_INLINE float Origin(int64_t image, int64_t channel) const {
    return x.At(image * pixels, channel / group_size * group_size);
  }

  Rows x, gain, shift;
  Rows moments;  // This is [images, 2, channels]: the means and the inverse deviations.
  Rows sums;     // [images, stripes, 2, channels]
  int64_t pixels, channels, group_size, stripes;
  float eps;
  bool has_silu;
  // Only the backward pass has these. The last is like `moments`, with the means of the normalized
  // values' gradient and of its product with them.
  Rows incoming{}, gradient_moments{};
};

// An item is a pack of channels in every `stripes`-th pixel of an image.
struct GroupNormSums {
  DW_INLINE void operator()(int64_t item) const {
    const int64_t i = item % CountPacks(in.channels) * kPack, count = in.channels - i;
    const int64_t stripe = item / CountPacks(in.channels), image = stripe / in.stripes;
    Pack origin, first, second;
    DW_FOR_EACH(j) origin[j] = j < count ? in.Origin(image, i + j) : 0;
    for (int64_t pixel = stripe % in.stripes; pixel < in.pixels; pixel += in.stripes) {
      const int64_t row = image * in.pixels + pixel;
      GroupNormRows::Terms terms;
      if (in.incoming) {
        terms = in.TermsOf(image, row, i);
      } else {
        terms.unit = in.x.Load(row, i, count);
        DW_FOR_EACH(j) terms.of_y[j] = terms.unit[j] -= origin[j];
      }
      DW_FOR_EACH(j) {
        first[j] += terms.of_y[j];
        second[j] += terms.of_y[j] * terms.unit[j];
      }
    }
    in.sums.Store(2 * stripe, i, count, first);
    in.sums.Store(2 * stripe + 1, i, count, second);
  }

  GroupNormRows in;
};

// An item is a group of an image. The backward pass also writes the gradients of the shift and of
// the gain to `totals`, [images, 2, channels].
struct GroupNormTotals {
  template <typename Team>
  DW_INLINE void operator()(int64_t item, const Team& team) const {
    const int64_t groups = in.channels / in.group_size;
    const int64_t image = item / groups, begin = item % groups * in.group_size;
    float means[2] = {};
    DW_FOR_LANES(i, in.group_size) {
      const float weight = in.incoming ? in.gain.At(image, begin + i) : 1;
      for (int order = 0; order < 2; ++order) {
        float sum = 0;
        for (int64_t stripe = image * in.stripes; stripe < (image + 1) * in.stripes; ++stripe)
          sum += in.sums.At(2 * stripe + order, begin + i);
        totals.Set(2 * image + order, begin + i, sum);
        means[order] += weight * sum;
      }
    }
    for (float& mean : means) mean = team.Sum(mean) / static_cast<float>(in.pixels * in.group_size);
    if (!in.incoming) {
      const float variance = means[1] - means[0] * means[0];
      means[1] = 1 / sqrtf((variance < 0 ? 0 : variance) + in.eps);
      means[0] += in.Origin(image, begin);
    }
    const Rows out = in.incoming ? in.gradient_moments : in.moments;
    DW_FOR_LANES(i, in.group_size) {
      out.Set(2 * image, begin + i, means[0]);
      out.Set(2 * image + 1, begin + i, means[1]);
    }
  }

  GroupNormRows in;
  Rows totals{};
};

// An item is a pack of a pixel's channels.
struct GroupNormApply {
  DW_INLINE void operator()(int64_t item) const {
    const int64_t i = item % CountPacks(in.channels) * kPack, count = in.channels - i;
    const int64_t row = item / CountPacks(in.channels), image = row / in.pixels;
    if (!in.incoming) {
      Pack y = in.Modulated(image, i, in.Unit(image, row, i));
      DW_FOR_EACH(j) y[j] = in.has_silu ? fused::Silu(y[j]) : y[j];
      return out.Store(row, i, count, y);
    }
    const GroupNormRows::Terms terms = in.TermsOf(image, row, i);
    const Pack gains = in.gain.Load(image, i, count);
    const Pack mean = in.gradient_moments.Load(2 * image, i, count);
    const Pack alignment = in.gradient_moments.Load(2 * image + 1, i, count);
    Pack of_x = in.moments.Load(2 * image + 1, i, count);
    DW_FOR_EACH(j) of_x[j] *= terms.of_y[j] * gains[j] - mean[j] - terms.unit[j] * alignment[j];
    out.Store(row, i, count, of_x);
  }

  GroupNormRows in;
  Rows out;
};

}  // namespace dreamweir::nn::gpu
