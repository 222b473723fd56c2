#include "common/nn/kernels/cpu/images/winograd.h"

#include <numbers>

#include "common/nn/kernels/cpu/tiles.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// The points are 0, ±a, ±b and infinity. With ab = 1 they round far less than ±1 and ±2 do.
constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr float kA = kB / 2;
constexpr int kPlaces = 36;
constexpr int64_t kBandTiles = 4 * kTileRows;  // Those that share one pass over the weights.

// Floats from one tile's places to the next's. The 16 keep them in different sets of the cache.
int64_t TileStride(int64_t depth) { return kPlaces * depth + 16; }

struct Job {
  PaddedImages images;
  const float* weights;
  const float* bias;
  const float* residual;
  float* out;
  int64_t channels, panels, panel_width;  // Of the result.
};

struct Corner {
  int64_t image, y, x;
};

DW_INLINE inline Corner CornerOf(const PaddedImages& images, int64_t tile) {
  const int64_t across = (images.width + 3) / 4;
  const int64_t down = (images.height + 3) / 4;
  return {tile / (across * down), tile / across % down * 4, tile % across * 4};
}

// A vector that may lie anywhere.
template <typename Vector>
struct [[gnu::packed, gnu::may_alias]] Lanes {
  DW_INLINE static Lanes& At(const float* place) {
    return *reinterpret_cast<Lanes*>(const_cast<float*>(place));
  }
  Vector value;
};

// Applies the input transform along one axis.
template <typename Vector>
DW_INLINE inline void Spread(const float* from, int64_t step, float* to, int64_t to_step) {
  Vector d[6];
#pragma GCC unroll 6
  for (int i = 0; i < 6; ++i) d[i] = Lanes<Vector>::At(from + i * step).value;
  const Vector even_a = d[4] - 2.0f * d[2], odd_a = d[3] - 2.0f * d[1];
  const Vector even_b = d[4] - 0.5f * d[2], odd_b = d[3] - 0.5f * d[1];
  const Vector t[] = {d[0] - 2.5f * d[2] + d[4], even_a + kA * odd_a, even_a - kA * odd_a,
                      even_b + kB * odd_b,       even_b - kB * odd_b, d[1] - 2.5f * d[3] + d[5]};
#pragma GCC unroll 6
  for (int i = 0; i < 6; ++i) Lanes<Vector>::At(to + i * to_step).value = t[i];
}

// Applies the output transform along one axis.
template <typename Vector>
DW_INLINE inline void Gather(const float* from, int64_t step, Vector (&y)[4]) {
  Vector m[6];
#pragma GCC unroll 6
  for (int i = 0; i < 6; ++i) m[i] = Lanes<Vector>::At(from + i * step).value;
  const Vector sum_a = m[1] + m[2], gap_a = m[1] - m[2];
  const Vector sum_b = m[3] + m[4], gap_b = m[3] - m[4];
  y[0] = m[0] + sum_a + sum_b;
  y[1] = kA * gap_a + kB * gap_b;
  y[2] = 0.5f * sum_a + 2.0f * sum_b;
  y[3] = 0.5f * kA * gap_a + m[5] + 2.0f * kB * gap_b;
}

template <typename Isa>
DW_INLINE inline void ReadTile(const PaddedImages& images, Corner corner, float* places) {
  using Vector = typename Isa::Vector;
  constexpr int64_t kLanes = Isa::kLanes;
  const int64_t depth = PaddedImages::Depth(images.channels);
  const int64_t row = PaddedImages::Side(images.width) * depth;
  const float* pixels = images.At(corner.image, corner.y - 1, corner.x - 1);
  alignas(64) float half[kPlaces * kLanes];
  for (int64_t c = 0; c < depth; c += kLanes) {
#pragma GCC unroll 6
    for (int x = 0; x < 6; ++x)
      Spread<Vector>(pixels + x * depth + c, row, half + x * kLanes, 6 * kLanes);
#pragma GCC unroll 6
    for (int y = 0; y < 6; ++y)
      Spread<Vector>(half + y * 6 * kLanes, kLanes, places + y * 6 * depth + c, depth);
  }
}

template <typename Isa>
DW_INLINE inline void WriteTile(const Job& job, Corner corner, const float* places) {
  using Vector = typename Isa::Vector;
  constexpr int64_t kLanes = Isa::kLanes;
  const int64_t depth = job.panels * job.panel_width;
  const int64_t channels = job.channels;
  const int64_t row = job.images.width * channels;
  const int64_t rows = std::min<int64_t>(4, job.images.height - corner.y);
  const int64_t columns = std::min<int64_t>(4, job.images.width - corner.x);
  const int64_t start = (corner.image * job.images.height + corner.y) * row + corner.x * channels;
  const float* const residual = job.residual;
  float* const out = job.out;
  alignas(64) float half[4 * 6 * kLanes];
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vector line[4];
#pragma GCC unroll 6
    for (int x = 0; x < 6; ++x) {
      Gather(places + x * depth + c, 6 * depth, line);
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) Lanes<Vector>::At(half + (y * 6 + x) * kLanes).value = line[y];
    }
    const Vector bias = Lanes<Vector>::At(job.bias + c).value;
    for (int64_t y = 0; y < rows; ++y) {
      Gather(half + y * 6 * kLanes, kLanes, line);
      const int64_t first = start + y * row + c;
      if (columns == 4 && c + kLanes <= channels) {
#pragma GCC unroll 4
        for (int x = 0; x < 4; ++x) {
          Vector sum = line[x] + bias;
          if (residual != nullptr) sum += Lanes<Vector>::At(residual + first + x * channels).value;
          Lanes<Vector>::At(out + first + x * channels).value = sum;
        }
        continue;
      }
      float ragged[4][kLanes];
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) Lanes<Vector>::At(ragged[x]).value = line[x] + bias;
      for (int64_t lane = 0; lane < std::min(kLanes, channels - c); ++lane) {
        for (int64_t x = 0, at = first + lane; x < columns; ++x, at += channels)
          out[at] = ragged[x][lane] + (residual != nullptr ? residual[at] : 0);
      }
    }
  }
}

template <typename Isa>
DW_INLINE inline void Band(const Job& job, int64_t first, int64_t tiles, float* scratch) {
  const int64_t in = PaddedImages::Depth(job.images.channels);
  const int64_t width = job.panel_width;
  const int64_t out = job.panels * width;
  float* const products = scratch + kBandTiles * TileStride(in);
  for (int64_t i = 0; i < tiles; ++i)
    ReadTile<Isa>(job.images, CornerOf(job.images, first + i), scratch + i * TileStride(in));
  auto* weights = const_cast<float*>(job.weights);
  for (int64_t place = 0; place < kPlaces; ++place) {
    for (int64_t column = 0; column < out; column += width, weights += in * width) {
      Panel<Isa>({scratch + place * in, tiles, in, TileStride(in), 1}, {weights, in, width, width},
                 {products + place * out + column, tiles, width, TileStride(out)}, Write::kAssign);
    }
  }
  for (int64_t i = 0; i < tiles; ++i)
    WriteTile<Isa>(job, CornerOf(job.images, first + i), products + i * TileStride(out));
}

DW_AVX512 void BandAvx512(const Job& job, int64_t first, int64_t tiles, float* scratch) {
  Band<Avx512>(job, first, tiles, scratch);
}
DW_AVX2 void BandAvx2(const Job& job, int64_t first, int64_t tiles, float* scratch) {
  Band<Avx2>(job, first, tiles, scratch);
}
void BandPortable(const Job& job, int64_t first, int64_t tiles, float* scratch) {
  Band<Portable>(job, first, tiles, scratch);
}

// Returns the widest panel that a register tile can take without wasting more than a vector.
template <typename Isa>
int64_t PanelWidth(int64_t columns) {
  const int64_t vectors = (columns + Isa::kLanes - 1) / Isa::kLanes;
  int64_t width = Isa::kVectors;
  while (vectors % width != 0) --width;
  return width * Isa::kLanes;
}

// [6, 3]: a kernel's polynomial at each point, over the product of its distances to the others.
Tensor KernelTransform() {
  const auto at = [](double p, double product) {
    return std::vector{1 / product, p / product, p * p / product};
  };
  std::vector<Tensor> rows = {torch::tensor(at(0, 1), torch::kFloat64)};
  for (const double p : {std::numbers::sqrt2 / 2, std::numbers::sqrt2}) {
    for (const double sign : {1, -1})
      rows.push_back(torch::tensor(at(sign * p, 2 * (p * p * p * p - 1)), torch::kFloat64));
  }
  rows.push_back(torch::tensor({0.0, 0.0, 1.0}, torch::kFloat64));
  return torch::stack(rows);
}

}  // namespace

Winograd::Winograd(const Tensor& weight, const Tensor& bias) : out_(weight.size(0)) {
  const Path path = CurrentPath();
  const int64_t width = path == Path::kAvx512 ? PanelWidth<Avx512>(out_)
                        : path == Path::kAvx2 ? PanelWidth<Avx2>(out_)
                                              : PanelWidth<Portable>(out_);
  const int64_t in = weight.size(1);
  const int64_t more_out = (width - out_ % width) % width;
  static const Tensor transform = [] {
    const Tensor axis = KernelTransform();
    return torch::kron(axis, axis).to(torch::kFloat32);
  }();
  const Tensor padded = torch::constant_pad_nd(
      weight.detach().flatten(2), {0, 0, 0, PaddedImages::Depth(in) - in, 0, more_out});
  const Tensor panels = padded.unflatten(0, {-1, width}).permute({3, 0, 2, 1});
  weights_ = transform.mm(panels.flatten(1)).unflatten(1, panels.sizes().slice(1));
  bias_ = torch::constant_pad_nd(bias.detach(), {0, more_out});
}

int64_t Winograd::scratch_size() const {
  return at::get_num_threads() * kBandTiles *
         (TileStride(weights_.size(2)) + TileStride(bias_.numel()));
}

void Winograd::Convolve(const PaddedImages& images, const float* residual, float* out,
                        float* scratch) const {
  const Job job{images,
                weights_.const_data_ptr<float>(),
                bias_.const_data_ptr<float>(),
                residual,
                out,
                out_,
                weights_.size(1),
                weights_.size(3)};
  const Path path = CurrentPath();
  const auto band = path == Path::kAvx512 ? BandAvx512
                    : path == Path::kAvx2 ? BandAvx2
                                          : BandPortable;
  const int64_t tiles = images.count * ((images.height + 3) / 4) * ((images.width + 3) / 4);
  const int64_t share = scratch_size() / at::get_num_threads();
  at::parallel_for(0, tiles, 2 * kTileRows, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += kBandTiles)
      band(job, first, std::min(kBandTiles, end - first), scratch + at::get_thread_num() * share);
  });
}

}  // namespace dreamweir::nn::fused
