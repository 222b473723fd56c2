#include "common/nn/kernels/cuda/scan.h"

#include <memory>

#include "common/nn/kernels/cuda/launch.h"
#include "common/nn/kernels/cuda/norms.h"
#include "common/nn/kernels/cuda/products.h"

namespace dreamweir::nn::gpu {
namespace {

using fused::TensorList;

// Runs one layer at each step of a loop. Its tensors are [T, B, ...], and may be slices of wider
// ones. A linear layer has no `output`, and the code that reads `projected` must add its bias.
struct LoopStage {
  LoopStage(const Layer& own, Tensor rows, const Tensor& into = {})
      : layer(own), weight(own), input(std::move(rows)), projected(Make()) {
    if (layer.scale.defined()) output = into.defined() ? into : Make();
  }

  Tensor Make() const {
    return torch::empty({input.size(0), input.size(1), weight.outputs()}, weight.options());
  }

  NormForward Norm(int64_t t) const { return {NormOf(layer, projected[t]), RowsOf(output[t])}; }
  NormBackward NormBack(int64_t t) const {
    return {NormOf(layer, projected[t]),
            RowsOf(of_output[t]),
            RowsOf(of_projected[t]),
            {},
            input.size(1)};
  }
  // Launches a kernel with an item for each sequence, or `times` as many.
  void Run(const AnyKernel& kernel, int64_t times = 1) const {
    Launch(input.device(), times * input.size(1), weight.outputs(), kernel);
  }

  void Forward(int64_t t, Weight::Write write = Weight::Write::kAssign) const {
    weight.Multiply(input[t], projected[t], write);
    if (output.defined()) Run(Norm(t));
  }

  void PrepareBackward() {
    if (!of_projected.defined()) of_projected = Make();
    if (output.defined() && !of_output.defined()) of_output = Make();
  }

  // Appends the gradients of the weight, the bias and the scale.
  void AppendGradients(TensorList& list) const {
    const auto all = [](const Tensor& steps) { return steps.flatten(0, 1); };
    list.push_back(weight.Gradient(all(input), all(of_projected)));
    TensorList vectors(2);
    if (output.defined()) {
      vectors = LaunchWithSums({NormOf(layer, projected), RowsOf(all(of_output))}, layer);
    } else if (layer.bias.defined()) {
      vectors[0] = all(of_projected).sum(0, /*keepdim=*/false, torch::kFloat32);
    }
    list.insert(list.end(), vectors.begin(), vectors.end());
  }

  Layer layer;
  Weight weight;
  Tensor input, projected, output;
  Tensor of_projected, of_output;
};

// Computes the gradient of the first stage's input from that of the last one's `projected`.
void BackThroughStages(const std::vector<LoopStage>& stages, int64_t t, const Tensor& of_input) {
  for (size_t i = stages.size() - 1; i > 0; --i) {
    stages[i].weight.MultiplyBack(stages[i].of_projected[t], stages[i - 1].of_output[t]);
    stages[i - 1].Run(stages[i - 1].NormBack(t));
  }
  stages[0].weight.MultiplyBack(stages[0].of_projected[t], of_input);
}

// Holds the layers from a state and an action to the GRU's gates.
struct Recurrence {
  // `deter` and `one_hot` are the states that the steps start from, in the dtype of the products.
  Recurrence(const RssmCore& core, const Tensor& deter, const Tensor& one_hot, const Tensor& action)
      : embeddings(deter.new_empty({deter.size(0), deter.size(1), 3 * action.size(2)})),
        embed_deter(core.embed_deter, deter, embeddings.chunk(3, 2)[0]),
        embed_stoch(core.embed_stoch, one_hot, embeddings.chunk(3, 2)[1]),
        mix_embeddings({.weight = core.mix_embeddings.weight, .bfloat16 = core.gates.bfloat16},
                       embeddings),
        stages{LoopStage(core.mix_deter, deter)} {
    embeddings.chunk(3, 2)[2].copy_(action.detach());
    mix_embeddings.projected = stages[0].projected;
    for (const Layer& layer : core.deeper.layers) stages.push_back({layer, stages.back().output});
    stages.push_back({core.gates, stages.back().output});
  }

  void Forward(int64_t t) const {
    for (const LoopStage* stage : {&embed_deter, &embed_stoch})
      stage->weight.Multiply(stage->input[t], stage->projected[t]);
    embed_deter.Run(Both<NormForward>{embed_deter.Norm(t), embed_stoch.Norm(t), sequences()}, 2);
    mix_embeddings.Forward(t);
    stages[0].Forward(t, Weight::Write::kAdd);
    for (size_t i = 1; i < stages.size(); ++i) stages[i].Forward(t);
  }

  void PrepareBackward() {
    of_embeddings = torch::empty_like(embeddings);
    embed_deter.of_output = of_embeddings.chunk(3, 2)[0];
    embed_stoch.of_output = of_embeddings.chunk(3, 2)[1];
    embed_deter.PrepareBackward();
    embed_stoch.PrepareBackward();
    for (LoopStage& stage : stages) stage.PrepareBackward();
    mix_embeddings.of_projected = stages[0].of_projected;
  }

  void Backward(int64_t t, const Tensor& of_deter, const Tensor& of_one_hot) const {
    BackThroughStages(stages, t, of_deter);
    mix_embeddings.weight.MultiplyBack(mix_embeddings.of_projected[t], of_embeddings[t]);
    embed_deter.Run(
        Both<NormBackward>{embed_deter.NormBack(t), embed_stoch.NormBack(t), sequences()}, 2);
    embed_deter.weight.MultiplyBack(embed_deter.of_projected[t], of_deter, Weight::Write::kAdd);
    embed_stoch.weight.MultiplyBack(embed_stoch.of_projected[t], of_one_hot);
  }

  CellRows Gates(int64_t t, const Tensor& before, Keep keep) const {
    return GruRowsOf(stages.back().layer, stages.back().projected[t], before, keep);
  }
  void RunGru(const auto& kernel) const {
    Launch(embeddings.device(), sequences() * kernel.in.items_per_row(), 1, kernel);
  }
  int64_t sequences() const { return embeddings.size(1); }

  Tensor embeddings, of_embeddings;
  LoopStage embed_deter, embed_stoch, mix_embeddings;
  std::vector<LoopStage> stages;  // These go from mix_deter to the gates.
};

// Is one call of Observe(): the forward pass, and all that the backward pass needs from it.
class DeviceScan {
 public:
  DeviceScan(const RssmCore& core, const Latent& initial, const RssmInputs& inputs)
      : stoch_(core.stoch),
        type_(core.gates.bfloat16 ? torch::kBFloat16 : torch::kFloat32),
        keep_(inputs.keep.contiguous()),
        uniform_(inputs.uniform.contiguous()),
        initial_(initial.deter.detach().contiguous()),
        result_{{PerStep(initial_.size(1)), PerStep(stoch_.variables, torch::kUInt8)},
                PerStep(stoch_.size()),
                PerStep(stoch_.size())},
        recurrence_(core, PerStep(initial_.size(1), type_), PerStep(stoch_.size(), type_),
                    inputs.action) {
    const Tensor forgets = keep_[0].unsqueeze(1) == 0;
    recurrence_.embed_deter.input[0].copy_(initial_.masked_fill(forgets, 0));
    recurrence_.embed_stoch.input[0].copy_(
        OneHot(initial.sample, stoch_.classes).masked_fill_(forgets, 0));
    for (const Layer& layer : core.posterior.layers) {
      posterior_.push_back({layer, posterior_.empty() ? PerStep(initial_.size(1), type_)
                                                      : posterior_.back().output});
    }
    posterior_[0].projected.copy_(inputs.observation.detach());
  }

  const Posterior& Forward() const {
    for (int64_t t = 0; t < keep_.size(0); ++t) {
      recurrence_.Forward(t);
      recurrence_.RunGru(GruForward{GatesAt(t), RowsOf(result_.latent.deter[t]),
                                    RowsOf(posterior_[0].input[t]),
                                    CarryTo(recurrence_.embed_deter.input, keep_, t + 1)});
      posterior_[0].Forward(t, Weight::Write::kAdd);
      for (size_t i = 1; i < posterior_.size(); ++i) posterior_[i].Forward(t);
      RunForVariables(SampleForward{.in = LatentsOf(stoch_, result_.logits[t]),
                                    .uniform = Data(uniform_[t]),
                                    .classes = Data<uint8_t>(result_.latent.sample[t]),
                                    .one_hot = RowsOf(result_.stoch[t]),
                                    .product = RowsOf(posterior_.back().projected[t]),
                                    .bias = RowsOf(posterior_.back().layer.bias),
                                    .carry = CarryTo(recurrence_.embed_stoch.input, keep_, t + 1)});
    }
    return result_;
  }

  // Returns the tensors whose gradients Backward() returns, in the same order.
  TensorList Inputs(const RssmInputs& inputs) const {
    TensorList all = {inputs.action, inputs.observation};
    for (const LoopStage* stage : Stages())
      all.insert(all.end(), {stage->layer.weight, stage->layer.bias, stage->layer.scale});
    return all;
  }

  // `incoming` holds the gradients of the posterior's deter, logits and stoch.
  TensorList Backward(const TensorList& incoming) {
    recurrence_.PrepareBackward();
    for (LoopStage& stage : posterior_) stage.PrepareBackward();
    // Each of these holds what one step owes the state before it, or its own state.
    const Tensor direct = torch::empty_like(initial_);
    const Tensor through_recurrence = torch::empty_like(initial_, type_);
    const Tensor through_posterior = torch::empty_like(initial_, type_);
    const Tensor of_one_hot = torch::empty_like(result_.stoch[0], type_);
    for (int64_t t = keep_.size(0) - 1; t >= 0; --t) {
      RunForVariables(SampleBackward{LatentsOf(stoch_, result_.logits[t]),
                                     GradientAt(t, keep_, incoming[2], {}, {}, of_one_hot),
                                     RowsOf(posterior_.back().of_projected[t]),
                                     RowsOf(incoming[1][t])});
      BackThroughStages(posterior_, t, through_posterior);
      recurrence_.RunGru(GruBackward{
          GatesAt(t),
          GradientAt(t, keep_, incoming[0], through_posterior, direct, through_recurrence),
          RowsOf(recurrence_.stages.back().of_projected[t]), RowsOf(direct)});
      recurrence_.Backward(t, through_recurrence, of_one_hot);
    }
    TensorList gradients = {recurrence_.of_embeddings.chunk(3, 2)[2], posterior_[0].of_projected};
    for (const LoopStage* stage : Stages()) stage->AppendGradients(gradients);
    return gradients;
  }

 private:
  Tensor PerStep(int64_t width, torch::ScalarType type = torch::kFloat32) const {
    return keep_.new_empty({keep_.size(0), keep_.size(1), width}, type);
  }

  CellRows GatesAt(int64_t t) const {
    return recurrence_.Gates(t, t == 0 ? initial_ : result_.latent.deter[t - 1], KeepAt(keep_, t));
  }

  void RunForVariables(const AnyKernel& kernel) const {
    Launch(keep_.device(), keep_.size(1) * stoch_.variables, 1, kernel);
  }

  std::vector<const LoopStage*> Stages() const {
    std::vector<const LoopStage*> stages = {&recurrence_.embed_deter, &recurrence_.embed_stoch,
                                            &recurrence_.mix_embeddings};
    for (const LoopStage& stage : recurrence_.stages) stages.push_back(&stage);
    for (const LoopStage& stage : posterior_) stages.push_back(&stage);
    return stages;
  }

  Categoricals stoch_;
  torch::ScalarType type_;
  Tensor keep_, uniform_, initial_;
  Posterior result_;
  Recurrence recurrence_;
  std::vector<LoopStage> posterior_;
};

}  // namespace

Posterior Observe(const RssmCore& core, const Latent& initial, const RssmInputs& inputs) {
  const auto scan = std::make_shared<DeviceScan>(core, initial, inputs);
  const auto& [latent, logits, stoch] = scan->Forward();
  const TensorList outputs =
      fused::Record(scan->Inputs(inputs), {latent.deter, logits, stoch},
                    [scan](const TensorList& incoming) { return scan->Backward(incoming); });
  return {{outputs[0], latent.sample}, outputs[1], outputs[2]};
}

void Advance(const RssmCore& core, const Latent& state, const Tensor& action, const Latent& next) {
  const int64_t deter = state.deter.size(1);
  const Tensor features = state.features.unsqueeze(0);
  const Recurrence recurrence(core, features.slice(2, 0, deter), features.slice(2, deter),
                              action.unsqueeze(0));
  recurrence.Forward(0);
  recurrence.RunGru(GruForward{recurrence.Gates(0, state.deter, {}), RowsOf(next.deter),
                               RowsOf(next.features.slice(1, 0, deter))});
}

}  // namespace dreamweir::nn::gpu
