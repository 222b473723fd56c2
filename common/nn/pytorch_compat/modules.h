// Layers with the names, shapes and arithmetic of PyTorch's modules, so that published weights fit
// them unchanged. An ImageEngine runs those that work on images.
#pragma once

#include <cstdint>

#include "common/nn/core/parameters.h"

namespace dreamweir::nn {

// The result is float32, whatever the type of the product.
struct Dense {
  Dense() = default;
  Dense(const Scope& scope, int64_t in, int64_t out, double gain = 1, bool has_bias = true);

  Tensor operator()(const Tensor& x) const;

  Tensor weight;  // [out, in]
  Tensor bias;
  bool bfloat16 = false;
};

// Pads with zeros.
struct Conv {
  Conv(const Scope& scope, int64_t in, int64_t out, int64_t kernel, double gain = 1,
       int64_t stride = 1);

  Tensor weight;  // [out, in, kernel, kernel]
  Tensor bias;
  int64_t stride;
  bool bfloat16;
};

// With a group for each 32 channels.
struct GroupNorm {
  static constexpr double kEps = 1e-5;

  // norm(x) weight + bias
  static GroupNorm Fixed(const Scope& scope, int64_t channels);
  // norm(x) (1 + scale) + shift, where [scale, shift] = modulation(condition)
  static GroupNorm Adaptive(const Scope& scope, int64_t channels, int64_t condition);

  static int64_t Groups(int64_t channels) { return std::max<int64_t>(1, channels / 32); }

  Tensor weight, bias;
  Dense modulation;
};

// Among all pixels, with a head for each 8 channels: norm(x) + out(attend(qkv(norm(x)))).
struct SelfAttention {
  SelfAttention(const Scope& scope, int64_t channels);

  int64_t heads;
  GroupNorm norm;
  Conv qkv, out;
};

class Lstm {
 public:
  // `suffix` ends the parameters' names.
  Lstm(const Scope& scope, int64_t in, int64_t size, std::string_view suffix = "");

  // The state after each step, [T, B, 2 size]: h, and then c. `inputs` are [T, B, in], and `state`
  // is from before the first. Where `forgets`, [T, B] bool, a step starts from zeros.
  Tensor operator()(const Tensor& inputs, const Tensor& forgets, const Tensor& state) const;

  int64_t size() const { return recurrent_.weight.size(1); }

 private:
  Dense input_, recurrent_;
};

// Bytes, as floats in [-1, 1].
inline Tensor ToSigned(const Tensor& pixels) { return pixels.to(torch::kFloat32) / 127.5 - 1; }

// From [count, height, width, channels], in the order in which PyTorch's layout has them.
inline Tensor FlattenImages(const Tensor& images) { return ChannelsFirst(images).flatten(1); }

}  // namespace dreamweir::nn
