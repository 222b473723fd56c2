#include "common/agents/sac/network_pass.h"

#include "common/nn/kernels/cpu/norm.h"
#include "common/nn/kernels/cpu/product.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::agents::sac {
namespace {

using nn::fused::AsMatrix;
using nn::fused::Write;

// Sets each element of `out` to `combine` of itself and that of `other`.
template <typename Combine>
void CombineInto(nn::fused::Matrix out, nn::fused::Matrix other, Combine combine) {
  nn::fused::ForRows(out.rows, out.columns, [=](int64_t row) DW_INLINE {
    float* const own = out[row];
    const float* const given = other[row];
    nn::fused::ForLanes(0, out.columns,
                        [=](int64_t i) DW_INLINE { own[i] = combine(own[i], given[i]); });
  });
}

bool IsRectified(const nn::Layer& layer) { return layer.activation == nn::Activation::kRelu; }

}  // namespace

bool NetworkPass::Handles(const Network& network) {
  return std::ranges::all_of(network.stem.layers, [](const nn::Layer& layer) {
    return nn::fused::Handles(layer.weight) && !layer.bfloat16 &&
           (IsRectified(layer) || layer.activation == nn::Activation::kRmsNormSilu);
  });
}

NetworkPass::NetworkPass(const Network& network, int64_t rows) {
  const auto add = [&](const nn::Layer& layer) {
    const auto buffer = [&] {
      return AsMatrix(memory_.emplace_back(torch::empty({rows, layer.bias.numel()})));
    };
    Stage& stage =
        stages_.emplace_back(Stage{.layer = layer, .values = buffer(), .gradient = buffer()});
    stage.projected = layer.scale.defined() ? buffer() : stage.values;
  };
  std::ranges::for_each(network.stem.layers, add);
  for (const nn::Mlp& block : network.blocks) {
    const size_t first = stages_.size();
    std::ranges::for_each(block.layers, add);
    stages_.back().skip_from = first;
  }
  if (network.blocks.empty()) return;
  add(network.norm);
  add(network.output);
}

NetworkPass::Matrix NetworkPass::Forward(Matrix input) {
  for (Stage& stage : stages_) {
    const nn::Layer& layer = stage.layer;
    stage.input = input;
    if (layer.weight.defined()) {
      nn::fused::Product(input, AsMatrix(layer.weight), stage.projected);
    } else {
      stage.projected = input;
    }
    if (layer.scale.defined()) {
      nn::fused::NormSilu(layer, stage.projected, stage.values);
    } else if (IsRectified(layer)) {
      const Matrix biases{layer.bias.data_ptr<float>(), input.rows, stage.values.columns,
                          /*stride=*/0};
      CombineInto(stage.values, biases,
                  [](float x, float bias) DW_INLINE { return x + bias < 0 ? 0 : x + bias; });
    } else {
      nn::fused::AddBias(layer, stage.values);
    }
    if (stage.skip_from)
      CombineInto(stage.values, stages_[*stage.skip_from].input,
                  [](float x, float skipped) DW_INLINE { return x + skipped; });
    input = stage.values;
  }
  return input;
}

void NetworkPass::Propagate(bool trains) {
  const auto copy = [](float /*own*/, float given) DW_INLINE { return given; };
  std::optional<size_t> skipped_to;  // The gradient of this stage's input has the skip's already.
  for (size_t index = stages_.size(); index-- > 0;) {
    Stage& stage = stages_[index];
    const nn::Layer& layer = stage.layer;
    if (stage.skip_from) {
      skipped_to = stage.skip_from;
      CombineInto(stages_[*stage.skip_from - 1].gradient, stage.gradient, copy);
    }
    if (layer.scale.defined()) {
      const nn::fused::NormSiluBackward backward(layer);
      backward(stage.projected, stage.gradient, stage.gradient);
      if (trains) layer.bias.grad().copy_(backward.BiasGradient());
      if (trains) layer.scale.grad().copy_(backward.ScaleGradient());
    } else {
      if (IsRectified(layer))
        CombineInto(stage.gradient, stage.values,
                    [](float slope, float x) DW_INLINE { return x > 0 ? slope : 0; });
      if (trains) layer.bias.grad().copy_(nn::fused::SumRows(stage.gradient));
    }
    if (!layer.weight.defined()) {
      CombineInto(stages_[index - 1].gradient, stage.gradient, copy);
      continue;
    }
    if (trains)
      nn::fused::WeightGradient(stage.input, stage.gradient, 1, AsMatrix(layer.weight.grad()));
    if (index == 0) return;
    if (trains) stage.transposed = nn::fused::TransposeBlocks(AsMatrix(layer.weight), 1);
    nn::fused::Product(stage.gradient, AsMatrix(stage.transposed), stages_[index - 1].gradient,
                       skipped_to == index ? Write::kAdd : Write::kAssign);
  }
}

void NetworkPass::BackwardToInput(Matrix out) {
  Propagate(/*trains=*/false);
  const Stage& first = stages_.front();
  const Matrix weight = AsMatrix(first.layer.weight);
  const Tensor transposed =
      nn::fused::TransposeBlocks(weight.Rows(weight.rows - out.columns, out.columns), 1);
  nn::fused::Product(first.gradient, AsMatrix(transposed), out, Write::kAdd);
}

}  // namespace dreamweir::agents::sac
