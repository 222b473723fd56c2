#include "common/nn/kernels/cuda/laprop.h"

#include "common/nn/kernels/cuda/launch.h"

namespace dreamweir::nn::gpu {
namespace {

constexpr int64_t kPiece = 4096;

}  // namespace

LaPropKernels::LaPropKernels(const fused::LaPropSettings& settings,
                             const std::vector<LaProp::Slot>& slots)
    : settings_(settings), first_(slots.front()) {
  std::vector<int64_t> pieces;
  std::vector<int64_t> first_pieces = {0};
  for (int64_t tensor = 0; const LaProp::Slot& slot : slots) {
    const int64_t begin = slot.value.storage_offset() - first_.value.storage_offset();
    const int64_t end = begin + slot.value.numel();
    for (int64_t at = begin; at < end; at += kPiece)
      pieces.insert(pieces.end(), {tensor, at, std::min(end, at + kPiece)});
    first_pieces.push_back(std::ssize(pieces) / 3);
    ++tensor;
  }
  pieces_ = torch::tensor(pieces).view({-1, 3}).to(first_.value.device());
  first_pieces_ = torch::tensor(first_pieces).to(first_.value.device());
}

Tensor LaPropKernels::Step(const Tensor& steps) const {
  const torch::Device device = steps.device();
  const int64_t pieces = pieces_.size(0);
  const int64_t tensors = first_pieces_.size(0) - 1;
  const Tensor of_pieces = first_.value.new_empty({pieces, 2});
  const Tensor of_tensors = first_.value.new_empty({tensors, 2});
  const Tensor step = first_.value.new_empty({sizeof(fused::LaPropStep) / sizeof(float)});
  Tensor norm = first_.value.new_empty({});

  Launch(device, pieces, kPiece,
         PieceSquares{Data<Piece>(pieces_), Data(first_.gradient), Data(first_.value),
                      Data<Squares>(of_pieces)});
  Launch(device, tensors, kPiece,
         TensorSquares{Data<int64_t>(first_pieces_), Data<Squares>(of_pieces),
                       Data<Squares>(of_tensors)});
  Launch(device, 1, tensors,
         LaPropSchedule{settings_, Data<Squares>(of_tensors), tensors, Data<int64_t>(steps),
                        Data(norm), Data<fused::LaPropStep>(step)});
  Launch(device, pieces, kPiece,
         LaPropUpdate{settings_, Data<Piece>(pieces_), Data<Squares>(of_tensors), Data(norm),
                      Data<fused::LaPropStep>(step), Data(first_.value), Data(first_.gradient),
                      Data(first_.mean_square), Data(first_.momentum)});
  return norm;
}

}  // namespace dreamweir::nn::gpu
