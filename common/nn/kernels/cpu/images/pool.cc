#include "common/nn/kernels/cpu/images/pool.h"

#include "common/nn/kernels/autograd.h"
#include "common/nn/kernels/cpu/matrix.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// Addresses the 2x2 input pixels behind one output pixel. `images` has a row for each pixel.
struct Square {
  DW_INLINE Square(Matrix images, int64_t width, int64_t pixel)
      : top(images[2 * (pixel + pixel / width * width)]),
        right(images.columns),
        down(2 * width * images.columns) {}

  DW_INLINE float& At(int corner, int64_t channel) const {
    return top[corner / 2 * down + corner % 2 * right + channel];
  }

  float* top;
  int64_t right, down;
};

}  // namespace

Tensor MaxPool(const Tensor& images) {
  const Tensor input = images.contiguous();
  const Shape shape = input.sizes().vec();
  TORCH_CHECK(shape[1] % 2 == 0 && shape[2] % 2 == 0, "pooling needs even sides");
  const int64_t width = shape[2] / 2;
  const Tensor result = torch::empty({shape[0], shape[1] / 2, width, shape[3]});
  const Tensor winners = torch::empty(result.sizes(), torch::kUInt8);
  const Matrix in = AsMatrix(input);
  const Matrix out = AsMatrix(result);
  uint8_t* corners = winners.data_ptr<uint8_t>();
  ForRows(out.rows, 4 * out.columns, [=](int64_t pixel) DW_INLINE {
    const Square square(in, width, pixel);
    ForLanes(0, out.columns, [&](int64_t i) DW_INLINE {
      float best = square.At(0, i);
      int winner = 0;
#pragma GCC unroll 3
      for (int corner = 1; corner < 4; ++corner) {
        const float value = square.At(corner, i);
        const bool wins = value > best || std::isnan(value);
        best = wins ? value : best;
        winner = wins ? corner : winner;
      }
      out[pixel][i] = best;
      corners[pixel * out.columns + i] = static_cast<uint8_t>(winner);
    });
  });

  return Record({input}, {result}, [shape, width, winners](const TensorList& incoming) {
    const Tensor gradient = torch::empty(shape);
    const Matrix from = AsMatrix(incoming[0]);
    const Matrix to = AsMatrix(gradient);
    const uint8_t* chosen = winners.data_ptr<uint8_t>();
    ForRows(from.rows, 4 * from.columns, [=](int64_t pixel) DW_INLINE {
      const Square square(to, width, pixel);
      ForLanes(0, from.columns, [&](int64_t i) DW_INLINE {
        const float value = from[pixel][i];
        const int winner = chosen[pixel * from.columns + i];
#pragma GCC unroll 4
        for (int corner = 0; corner < 4; ++corner)
          square.At(corner, i) = corner == winner ? value : 0.0f;
      });
    });
    return TensorList{gradient};
  })[0];
}

}  // namespace dreamweir::nn::fused
