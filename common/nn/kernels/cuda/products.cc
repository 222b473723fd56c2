#include "common/nn/kernels/cuda/products.h"

#include "common/nn/kernels/autograd.h"

namespace dreamweir::nn::gpu {
namespace {

thread_local RoundWeightsOnce* innermost_rounding = nullptr;

// Views [rows, blocks * columns] as [blocks, rows, columns]. One block stays a matrix.
Tensor ByBlock(const Tensor& matrix, int64_t blocks) {
  return blocks == 1 ? matrix : matrix.unflatten(1, {blocks, -1}).transpose(0, 1);
}

void MultiplyInto(Tensor out, const Tensor& a, const Tensor& b, Weight::Write write) {
  const torch::NoGradGuard no_grad;
  if (write == Weight::Write::kAdd) {
    out.dim() == 2 ? out.addmm_(a, b) : out.baddbmm_(a, b);
  } else {
    out.dim() == 2 ? torch::mm_out(out, a, b) : torch::bmm_out(out, a, b);
  }
}

// Gives `out` the gradients of a product. `rows` is `input` as a matrix. Autograd converts the
// weight's gradient to the dtype of `parameter`.
Tensor RecordProduct(const Tensor& parameter, const Weight& weight, const Tensor& input,
                     const Tensor& rows, const Tensor& out) {
  const auto backward = [=, is_trained =
                                parameter.requires_grad()](const fused::TensorList& incoming) {
    const Tensor of_out = incoming[0].view({-1, weight.outputs()});
    const Tensor of_x = input.requires_grad() ? rows.new_empty(input.sizes()) : Tensor();
    if (of_x.defined()) weight.MultiplyBack(of_out, of_x.view(rows.sizes()));
    return fused::TensorList{of_x, is_trained ? weight.Gradient(rows, of_out) : Tensor()};
  };
  return fused::Record({input, parameter}, {out}, backward)[0];
}

}  // namespace

RoundWeightsOnce::RoundWeightsOnce() : outer_(std::exchange(innermost_rounding, this)) {}
RoundWeightsOnce::~RoundWeightsOnce() { innermost_rounding = outer_; }

Weight::Weight(const Layer& layer) : weight_(layer.weight.detach()), blocks_(layer.blocks) {
  if (!layer.bfloat16 || innermost_rounding == nullptr) {
    weight_ = layer.Rounded(weight_);
    return;
  }
  auto& [exact, rounded] =
      innermost_rounding->rounded_[{weight_.data_ptr(), weight_.sizes().vec()}];
  if (!rounded.defined()) {
    exact = weight_;
    rounded = layer.Rounded(weight_);
  }
  weight_ = rounded;
}

void Weight::Multiply(const Tensor& x, const Tensor& out, Write write) const {
  MultiplyInto(ByBlock(out, blocks_), ByBlock(x, blocks_), ByBlock(weight_, blocks_), write);
}

void Weight::MultiplyBack(const Tensor& incoming, const Tensor& of_x, Write write) const {
  MultiplyInto(ByBlock(of_x, blocks_), ByBlock(incoming, blocks_), ByBlock(weight_, blocks_).mT(),
               write);
}

Tensor Weight::Gradient(const Tensor& x, const Tensor& incoming) const {
  Tensor gradient = weight_.new_empty(weight_.sizes());
  MultiplyInto(ByBlock(gradient, blocks_), ByBlock(x, blocks_).mT(), ByBlock(incoming, blocks_),
               Write::kAssign);
  return gradient;
}

Tensor Project(const Layer& layer, const Tensor& x) {
  const Weight weight(layer);
  const Tensor input = layer.Rounded(x);
  const Tensor rows = input.detach().reshape({-1, input.size(-1)});
  Shape shape = x.sizes().vec();
  shape.back() = weight.outputs();
  const Tensor out = torch::empty(shape, weight.options());
  weight.Multiply(rows, out.view({-1, weight.outputs()}));
  return RecordProduct(layer.weight, weight, input, rows, out);
}

void ShareFirstProduct(const std::vector<Mlp*>& networks, const Tensor& x) {
  std::vector<Layer*> layers;
  std::vector<Tensor> weights;
  for (Mlp* network : networks) {
    if (network->layers.empty()) continue;
    weights.push_back(Weight(*layers.emplace_back(network->layers.data())).values());
  }
  const Tensor all = x.mm(torch::cat(weights, 1));
  for (int64_t first = 0; Layer* layer : layers) {
    const Weight weight(*layer);
    layer->product = [parameter = layer->weight, weight,
                      own = all.narrow(1, first, weight.outputs())](const Tensor& rows) {
      return RecordProduct(parameter, weight, rows, rows, own.narrow(0, 0, rows.size(0)));
    };
    first += weight.outputs();
  }
}

}  // namespace dreamweir::nn::gpu
