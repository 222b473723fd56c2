// Recurrent cores that run along sequences and reset their state at each episode's start.
#pragma once

#include <cstdint>

#include "common/nn/layers/layer.h"

namespace dreamweir::nn {

// Both cells compute their gates as x W + h U + b.
//
// LSTM, with gates (i, f, g, o):  c' = σ(f + 1) c + σ(i) tanh(g),  h' = σ(o) tanh(c').
// GRU, with gates (r, g, u):      h' = h + σ(u - 1) (tanh(σ(r) g) - h).
enum class Cell { kLstm, kGru };

class RecurrentCore {
 public:
  RecurrentCore(const Scope& scope, Cell cell, int64_t in, int64_t size);

  // Returns the state after each step, [T, B, state_size()]: h, followed by c for an LSTM. `inputs`
  // is [T, B, in], and `is_first` is uint8 [T, B]. `state` is the state before step 0, and gets no
  // gradient.
  Tensor operator()(const Tensor& inputs, const Tensor& is_first, const Tensor& state) const;

  int64_t size() const { return size_; }
  int64_t state_size() const { return cell_ == Cell::kLstm ? 2 * size_ : size_; }

 private:
  Tensor Step(const Tensor& projected, const Tensor& state) const;

  Cell cell_;
  int64_t size_;
  Layer input_, recurrent_;
};

}  // namespace dreamweir::nn
