// Supplies the random numbers of one update or one acting step. Code that samples is given a Noise
// and keeps no generator of its own.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/nn/core/tensors.h"

namespace dreamweir::nn {

class Noise {
 public:
  enum class Kind { kUniform, kNormal, kGumbel };

  virtual ~Noise() = default;

  // Returns [leading..., sequences, width], for the sequences of this rank's batch. The same `name`
  // always gives the same values.
  virtual Tensor Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                          int64_t width) const = 0;
};

// Derives noise from the seed and each sequence's index in the global batch, so that a batch gets
// the same noise however it is split over ranks.
class SeededNoise final : public Noise {
 public:
  SeededNoise(uint64_t seed, int64_t first_sequence, int64_t sequences,
              torch::Device device = torch::kCPU)
      : seed_(seed), first_sequence_(first_sequence), sequences_(sequences), device_(device) {}

  Tensor Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                  int64_t width) const override;
  // Writes the values of Generate() for one step to `out`, with `stride` floats from one sequence
  // to the next.
  void Fill(std::string_view name, Kind kind, int64_t width, float* out, int64_t stride) const;

 private:
  // Writes the uniform numbers of one step, from the seed of their name.
  void FillUniform(uint64_t seed, int64_t step, int64_t width, float* out, int64_t stride) const;

  uint64_t seed_;
  int64_t first_sequence_;
  int64_t sequences_;
  torch::Device device_;
};

// Keeps the noise of each name at a fixed address, where a captured CUDA graph can read it.
class HeldNoise final : public Noise {
 public:
  explicit HeldNoise(SeededNoise first) : first_(std::move(first)) {}

  Tensor Generate(std::string_view name, Kind kind, torch::IntArrayRef leading,
                  int64_t width) const override;
  // Overwrites every tensor that Generate() has returned with new values from `noise`.
  void Refill(const Noise& noise) const;

 private:
  struct Held {
    Kind kind;
    Shape leading;
    int64_t width;
    Tensor values;
  };

  SeededNoise first_;
  mutable std::map<std::string, Held> draws_;
};

}  // namespace dreamweir::nn
