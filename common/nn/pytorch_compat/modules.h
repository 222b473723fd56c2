// Layers with the names, shapes and arithmetic of PyTorch's modules, so that published weights fit
// them unchanged. An ImageEngine runs those that work on images.
#pragma once

#include <cstdint>

#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

// Matches torch.nn.Linear. The result is float32, even if the product is computed in bfloat16.
struct Dense {
  Dense() = default;
  Dense(const Scope& scope, int64_t in, int64_t out, double gain = 1, bool has_bias = true);

  Tensor operator()(const Tensor& x) const;

  Tensor weight;  // [out, in]
  Tensor bias;
  bool bfloat16 = false;
};

// Holds the parameters of a torch.nn.Conv2d that pads with zeros.
struct Conv {
  Conv(const Scope& scope, int64_t in, int64_t out, int64_t kernel, double gain = 1,
       int64_t stride = 1);

  Tensor weight;  // [out, in, kernel, kernel]
  Tensor bias;
  int64_t stride;
  bool bfloat16;
};

// Holds the parameters of a group norm with one group for every 32 channels.
struct GroupNorm {
  static constexpr double kEps = 1e-5;

  // Creates a norm that computes norm(x) * weight + bias.
  static GroupNorm Fixed(const Scope& scope, int64_t channels);
  // Creates a norm that computes norm(x) * (1 + scale) + shift, where [scale, shift] =
  // modulation(condition).
  static GroupNorm Adaptive(const Scope& scope, int64_t channels, int64_t condition);

  static int64_t Groups(int64_t channels) { return std::max<int64_t>(1, channels / 32); }

  Tensor weight, bias;
  Dense modulation;
};

// Holds the parameters of self-attention among all pixels of an image, with one head for every 8
// channels: norm(x) + out(attend(qkv(norm(x)))).
struct SelfAttention {
  SelfAttention(const Scope& scope, int64_t channels);

  int64_t heads;
  GroupNorm norm;
  Conv qkv, out;
};

class Lstm {
 public:
  // `suffix` is appended to the parameters' names.
  Lstm(const Scope& scope, int64_t in, int64_t size, std::string_view suffix = "");

  // Returns the state after each step, [T, B, 2 * size], as h followed by c. `inputs` is
  // [T, B, in], and `state` is the state before the first step. A step starts from zeros where
  // `forgets`, a bool [T, B], is true.
  Tensor operator()(const Tensor& inputs, const Tensor& forgets, const Tensor& state) const;

  int64_t size() const { return recurrent_.weight.size(1); }

 private:
  Dense input_, recurrent_;
};

// Maps pixels from 0 to 255 to floats in [-1, 1].
inline Tensor ToSigned(const Tensor& pixels) { return pixels.to(torch::kFloat32) / 127.5 - 1; }

// Flattens each image of [count, height, width, channels] in PyTorch's channels-first order.
inline Tensor FlattenImages(const Tensor& images) { return ChannelsFirst(images).flatten(1); }

}  // namespace dreamweir::nn
