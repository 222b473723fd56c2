#include "common/nn/kernels/cpu/images/image_engine.h"

#include <c10/util/strides.h>

#include "common/nn/kernels/cpu/images/image_kernels.h"
#include "common/nn/kernels/cpu/product.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// A group of images has about this many pixels for each thread: few enough to stay in the cache
// from layer to layer, and enough to be worth a pass over the weights at the lowest resolution.
constexpr int64_t kGroupPixels = 8192;

float* Data(const Tensor& tensor) { return tensor.defined() ? AsMatrix(tensor).data : nullptr; }

int64_t CountChannels(ImageEngine::Parts x) {
  int64_t channels = 0;
  for (const Tensor& part : x) channels += part.size(-1);
  return channels;
}

}  // namespace

void FastImageEngine::ForgetWeights() {
  matrices_.clear();
  kernels_.clear();
}

int64_t FastImageEngine::buffer_bytes() const {
  int64_t bytes = 0;
  for (const Tensor& buffer : buffers_) bytes += static_cast<int64_t>(buffer.nbytes());
  return bytes;
}

int64_t FastImageEngine::GroupSize(int64_t pixels) const {
  return std::max<int64_t>(1, kGroupPixels * at::get_num_threads() / pixels);
}

Tensor FastImageEngine::Take(torch::IntArrayRef shape) {
  const int64_t size = c10::multiply_integers(shape);
  Tensor* best = nullptr;
  for (Tensor& buffer : buffers_) {
    if (buffer.numel() >= size && buffer.storage().use_count() == 1 &&
        (best == nullptr || buffer.numel() < best->numel())) {
      best = &buffer;
    }
  }
  if (best == nullptr) best = &buffers_.emplace_back(torch::empty({size}));
  return best->as_strided(shape, c10::contiguous_strides(shape));
}

Matrix FastImageEngine::Packed(const Tensor& weight) {
  Tensor& packed = matrices_[weight.const_data_ptr()];
  if (packed.defined()) return AsMatrix(packed);
  Tensor rows = weight.detach();
  if (rows.dim() == 4 && rows.size(2) == 3) {
    const int64_t in = rows.size(1);
    rows = torch::constant_pad_nd(ChannelsLast(rows), {0, PaddedImages::Depth(in) - in});
  }
  return AsMatrix(packed = rows.flatten(1).t().clone(torch::MemoryFormat::Contiguous));
}

Tensor FastImageEngine::Project(const Tensor& weight, const Tensor& bias, Parts x,
                                const Tensor& base) {
  c10::DimVector shape(x[0].sizes());
  shape.back() = weight.size(0);
  Tensor result = Take(shape);
  const Matrix out = AsMatrix(result);
  const float* offsets = Data(bias);
  const float* before = Data(base);
  ForRows(out.rows, out.columns, [=](int64_t row) DW_INLINE {
    if (before == nullptr) return static_cast<void>(std::copy_n(offsets, out.columns, out[row]));
    const float* own = before + row * out.columns;
    ForLanes(0, out.columns, [&](int64_t i) DW_INLINE { out[row][i] = offsets[i] + own[i]; });
  });
  const Matrix matrix = Packed(weight);
  for (int64_t first = 0; const Tensor& part : x) {
    Product(AsMatrix(part), matrix.Rows(first, part.size(-1)), out, Write::kAdd);
    first += part.size(-1);
  }
  return result;
}

Tensor FastImageEngine::Affine(const GroupNorm& norm, Parts x, const Tensor& condition) {
  const int64_t channels = CountChannels(x);
  const bool fixed = norm.weight.defined();
  Tensor affine = fixed ? Take({x[0].size(0), 2 * channels})
                        : Project(norm.modulation.weight, norm.modulation.bias, condition);
  const Matrix rows = AsMatrix(affine);
  for (int64_t row = 0; row < rows.rows; ++row) {
    if (fixed) {
      std::copy_n(Data(norm.bias), channels, std::copy_n(Data(norm.weight), channels, rows[row]));
    } else {
      for (int64_t i = 0; i < channels; ++i) rows[row][i] += 1;
    }
  }
  FoldInMoments(x, rows, Data(Take({rows.rows, x[0].size(1), rows.columns})));
  return affine;
}

Tensor FastImageEngine::PadAndConvolve(const Conv& conv, Parts x, Matrix affine, int64_t factor,
                                       const Tensor& residual) {
  PaddedImages padded{nullptr, x[0].size(0), factor * x[0].size(1), factor * x[0].size(2),
                      CountChannels(x)};
  const Tensor memory = Take({padded.elements()});
  padded.data = Data(memory);
  Pad(x, affine, factor, padded);
  if (conv.stride == 2) {
    const Tensor patches = Take({padded.count, (padded.height + 1) / 2, (padded.width + 1) / 2,
                                 9 * PaddedImages::Depth(padded.channels)});
    GatherEvenPatches(padded, AsMatrix(patches));
    return Project(conv.weight, conv.bias, patches, residual);
  }
  const Winograd& kernel =
      kernels_.try_emplace(conv.weight.const_data_ptr(), conv.weight, conv.bias).first->second;
  Tensor result = Take({padded.count, padded.height, padded.width, conv.weight.size(0)});
  kernel.Convolve(padded, Data(residual), Data(result), Data(Take({kernel.scratch_size()})));
  return result;
}

Tensor FastImageEngine::Convolve(const Conv& conv, Parts x) {
  return conv.weight.size(2) == 1 ? Project(conv.weight, conv.bias, x)
                                  : PadAndConvolve(conv, x, {}, 1, {});
}

Tensor FastImageEngine::UpsampleConv(const Conv& conv, const Tensor& x) {
  return PadAndConvolve(conv, x, {}, 2, {});
}

Tensor FastImageEngine::Stage(const GroupNorm& norm, const Conv& conv, Parts x,
                              const Tensor& condition, const Tensor& residual) {
  const Tensor affine = Affine(norm, x, condition);
  return PadAndConvolve(conv, x, AsMatrix(affine), 1, residual);
}

Tensor FastImageEngine::Attend(const SelfAttention& attention, const Tensor& x) {
  const Tensor normed = Take(x.sizes());
  ApplyAffine(x, AsMatrix(Affine(attention.norm, x, {})), AsMatrix(normed));
  const Tensor qkv = Convolve(attention.qkv, normed);
  const Tensor mixed = Take(x.sizes());
  MixPixels(AsMatrix(qkv), x.size(0), attention.heads, AsMatrix(mixed), Data(Take(qkv.sizes())));
  return Project(attention.out.weight, attention.out.bias, mixed, normed);
}

}  // namespace dreamweir::nn::fused
