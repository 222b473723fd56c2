// One step of a recurrent cell. An item is a pack of units of the state.
#pragma once

#include "common/nn/kernels/cuda/functors/operands.h"

namespace dreamweir::nn::gpu {

// Holds a step's operands. Each block of `block` units has its gates side by side.
struct CellRows {
  // Locates an item: its row, its first unit, that unit's first gate, and how many units it has.
  struct Place {
    int64_t row, unit, gate, count;
  };

  DW_INLINE int64_t items_per_row() const { return width / block * CountPacks(block); }

  DW_INLINE Place PlaceOf(int64_t item, int64_t gate_count) const {
    const int64_t pack = item % items_per_row();
    const int64_t first = pack / CountPacks(block) * block;
    const int64_t i = pack % CountPacks(block) * kPack;
    return {item / items_per_row(), first + i, gate_count * first + i, block - i};
  }
  DW_INLINE Pack Gate(const Place& at, int64_t index) const {
    return product.Load(at.row, at.gate + index * block, at.count) +
           addend.Load(at.row, at.gate + index * block, at.count);
  }
  DW_INLINE Pack Before(const Place& at, int64_t offset = 0) const {
    return keep(at.row, before.Load(at.row, offset + at.unit, at.count));
  }

  Rows product, addend;  // Their sum is the gates, before the nonlinearities.
  Rows before;
  Keep keep;
  int64_t width, block;
};

struct GruForward {
  DW_INLINE void operator()(int64_t item) const {
    const CellRows::Place at = in.PlaceOf(item, 3);
    const Pack reset = in.Gate(at, 0), candidate = in.Gate(at, 1), update = in.Gate(at, 2);
    Pack state = in.Before(at);
    DW_FOR_EACH(j) state[j] = fused::Gates(reset[j], candidate[j], update[j]).After(state[j]);
    out.Store(at.row, at.unit, at.count, state);
    rounded.Store(at.row, at.unit, at.count, state);
    carry.Store(at.row, at.unit, at.count, state);
  }

  CellRows in;
  Rows out;
  Rows rounded{};  // This copy is for this step's products.
  Carry carry{};
};

// `of_before` is the gradient of the state as `in.keep` has left it. It may be `incoming.later`.
struct GruBackward {
  DW_INLINE void operator()(int64_t item) const {
    const CellRows::Place at = in.PlaceOf(item, 3);
    Pack gates[] = {in.Gate(at, 0), in.Gate(at, 1), in.Gate(at, 2)};
    const Pack before = in.Before(at);
    Pack state = incoming.Load(at.row, at.unit, at.count);
    DW_FOR_EACH(j) {
      const fused::Gates::Gradients gradients =
          fused::Gates(gates[0][j], gates[1][j], gates[2][j]).Backward(before[j], state[j]);
      gates[0][j] = gradients.reset;
      gates[1][j] = gradients.candidate;
      gates[2][j] = gradients.update;
      state[j] = gradients.before;
    }
    for (int index = 0; index < 3; ++index)
      of_gates.Store(at.row, at.gate + index * in.block, at.count, gates[index]);
    of_before.Store(at.row, at.unit, at.count, state);
  }

  CellRows in;
  StepGradient incoming;
  Rows of_gates, of_before;
};

// An LSTM has one block, and its state is the output followed by the cell. It carries the output.
struct LstmForward {
  DW_INLINE void operator()(int64_t item) const {
    const CellRows::Place at = in.PlaceOf(item, 4);
    const Pack gates[] = {in.Gate(at, 0), in.Gate(at, 1), in.Gate(at, 2), in.Gate(at, 3)};
    Pack output, cell = in.Before(at, in.width);
    DW_FOR_EACH(j) {
      const fused::LstmUnit unit(gates[0][j], gates[1][j], gates[2][j], gates[3][j], cell[j]);
      output[j] = unit.Output();
      cell[j] = unit.cell;
    }
    out.Store(at.row, at.unit, at.count, output);
    out.Store(at.row, in.width + at.unit, at.count, cell);
    carry.Store(at.row, at.unit, at.count, output);
  }

  CellRows in;
  Rows out;
  Carry carry;
};

// `incoming.later` and `of_before` are the cell's, and `incoming.later_product` is the output's.
struct LstmBackward {
  DW_INLINE void operator()(int64_t item) const {
    const CellRows::Place at = in.PlaceOf(item, 4);
    Pack gates[] = {in.Gate(at, 0), in.Gate(at, 1), in.Gate(at, 2), in.Gate(at, 3)};
    const Pack before = in.Before(at, in.width);
    const auto with_later = [&](int64_t offset, const Rows& later) {
      return incoming.own.Load(at.row, offset + at.unit, at.count) +
             incoming.keep(at.row, later.Load(at.row, at.unit, at.count));
    };
    const Pack output = with_later(0, incoming.later_product);
    Pack cell = with_later(in.width, incoming.later);
    DW_FOR_EACH(j) {
      const fused::LstmUnit::Gradients gradients =
          fused::LstmUnit(gates[0][j], gates[1][j], gates[2][j], gates[3][j], before[j])
              .Backward(before[j], output[j], cell[j]);
      gates[0][j] = gradients.input;
      gates[1][j] = gradients.keep;
      gates[2][j] = gradients.candidate;
      gates[3][j] = gradients.output;
      cell[j] = gradients.before;
    }
    for (int index = 0; index < 4; ++index)
      of_gates.Store(at.row, at.gate + index * in.block, at.count, gates[index]);
    of_before.Store(at.row, at.unit, at.count, cell);
  }

  CellRows in;
  StepGradient incoming;
  Rows of_gates, of_before;
};

}  // namespace dreamweir::nn::gpu
