#include "common/nn/kernels/cpu/scan.h"

#include <absl/functional/function_ref.h>

#include <memory>

#include "common/nn/kernels/cpu/gru.h"
#include "common/nn/kernels/cpu/one_hot.h"
#include "common/nn/kernels/cpu/stage.h"
#include "common/nn/kernels/dispatch.h"

namespace dreamweir::nn::fused {
namespace {

// to = from, with each row times its factor.
void ScaleRows(Matrix from, Matrix factors, Matrix to) {
  for (int64_t row = 0; row < to.rows; ++row) {
    std::transform(from[row], from[row] + to.columns, to[row],
                   [factor = *factors[row]](float x) { return factor * x; });
  }
}

void CopyRows(Matrix from, Matrix to) {
  for (int64_t row = 0; row < to.rows; ++row) std::copy_n(from[row], to.columns, to[row]);
}

// to += from, with each row times its factor.
void AddScaledRows(Matrix from, Matrix factors, Matrix to) {
  for (int64_t row = 0; row < to.rows; ++row) {
    std::transform(from[row], from[row] + to.columns, to[row], to[row],
                   [factor = *factors[row]](float x, float sum) { return sum + factor * x; });
  }
}

const float* BiasOfBlock(const Layer& layer, int64_t block) {
  return AsMatrix(layer.bias).Block(block, layer.blocks).data;
}

// One call of Observe: the forward pass, and all that the backward pass needs from it.
class Scan {
 public:
  Scan(const RssmCore& core, const RssmInputs& inputs)
      : stoch_(core.stoch),
        steps_(inputs.keep.size(0)),
        batch_(inputs.keep.size(1)),
        tape_(steps_ * batch_),
        keep_(tape_.Keep(inputs.keep.unsqueeze(-1))),
        uniform_(tape_.Keep(inputs.uniform)),
        softmax_(tape_.Make(stoch_.size())) {
    const int64_t deter = core.embed_deter.weight.size(0);
    const auto per_step = [&](int64_t width, torch::ScalarType type = torch::kFloat32) {
      return torch::empty({steps_, batch_, width}, type);
    };
    result_ = {{per_step(deter), per_step(stoch_.variables, torch::kUInt8)},
               per_step(stoch_.size()),
               per_step(stoch_.size())};

    const Matrix previous = tape_.Make(deter);
    const Matrix embeddings = tape_.Make(core.mix_embeddings.weight.size(0));
    CopyRows(AsMatrix(inputs.action.contiguous()), embeddings.Block(2, 3));
    embed_deter_ = MakeStage(core.embed_deter, previous, embeddings.Block(0, 3));
    embed_stoch_ = MakeStage(core.embed_stoch, tape_.Make(stoch_.size()), embeddings.Block(1, 3));
    recurrent_.push_back(MakeStage(core.mix_deter, previous));
    mix_embeddings_ = {core.mix_embeddings, embeddings, recurrent_[0].projected};
    for (const Layer& layer : core.deeper.layers) {
      recurrent_.push_back(MakeStage(layer, recurrent_.back().output));
    }
    recurrent_.push_back({core.gates, recurrent_.back().output, tape_.Make(3 * deter)});

    Matrix input = AsMatrix(result_.latent.deter);
    for (const Layer& layer : core.posterior.layers) {
      const bool hidden = layer.scale.defined();
      posterior_.push_back(hidden ? MakeStage(layer, input)
                                  : Stage{layer, input, AsMatrix(result_.logits)});
      input = posterior_.back().output;
    }
    CopyRows(AsMatrix(inputs.observation.contiguous()), posterior_[0].projected);
  }

  const Posterior& Forward(const Latent& initial) {
    const Matrix first_deter = tape_.Keep(initial.deter);
    const Matrix first_sample = tape_.Keep(torch::empty({batch_, stoch_.size()}));
    WriteOneHot(stoch_, initial.sample.contiguous().data_ptr<uint8_t>(), first_sample);
    ShareSequences([&](Step step) {
      Matrix deter = step(first_deter);
      Matrix sample = step(first_sample);
      for (; step.index < steps_; ++step.index) {
        ScaleRows(deter, step(keep_), step(embed_deter_.input));
        ScaleRows(sample, step(keep_), step(embed_stoch_.input));
        deter = step(AsMatrix(result_.latent.deter));
        sample = step(AsMatrix(result_.stoch));
        uint8_t* classes =
            result_.latent.sample.data_ptr<uint8_t>() + step.row() * stoch_.variables;
        Recur(step, deter);
        Infer(step, classes);
        WriteOneHot(stoch_, classes, sample);
      }
    });
    return result_;
  }

  // Returns the tensors whose gradients Backward() returns, in the same order.
  TensorList Inputs(const RssmInputs& inputs) {
    TensorList all = {inputs.action, inputs.observation};
    for (const Stage* stage : Stages()) stage->AppendParameters(all);
    return all;
  }

  // `incoming` holds the gradients of the posterior's deter, logits and stoch.
  TensorList Backward(const TensorList& incoming) {
    // Copies, to which each step adds what the later steps owe it.
    const Matrix deter_gradient = tape_.Keep(incoming[0].clone());
    const Matrix logits_gradient = tape_.Keep(incoming[1].clone());
    const Matrix sample_gradient = tape_.Keep(incoming[2].clone());
    const Matrix embeddings_gradient = tape_.Make(mix_embeddings_.input.columns);
    PrepareBackward(logits_gradient);
    const Matrix carried = tape_.Keep(torch::empty({batch_, stoch_.size()}));
    ShareSequences([&](Step start) {
      for (Step step = start.At(steps_ - 1); step.index >= 0; --step.index) {
        StraightThroughBackward(stoch_, step(softmax_), step(sample_gradient),
                                step(logits_gradient));
        BackwardThrough(posterior_, step, step(deter_gradient));
        RecurBackward(step, step(deter_gradient), step(embeddings_gradient));
        if (step.index == 0) break;
        const Step earlier = step.At(step.index - 1);
        embed_stoch_.BackwardThroughProduct(step, start(carried));
        AddScaledRows(start(carried), step(keep_), earlier(sample_gradient));
        AddScaledRows(step(deter_gradient), step(keep_), earlier(deter_gradient));
      }
    });
    TensorList gradients;
    for (const Matrix rows : {embeddings_gradient.Block(2, 3), posterior_[0].projected_gradient}) {
      gradients.push_back(AsTensor(rows).clone().view({steps_, batch_, -1}));
    }
    for (const Stage* stage : Stages()) stage->AppendGradients(gradients);
    return gradients;
  }

 private:
  // Splits the sequences among threads, and calls `run` with the first Step of each share, if a
  // step's products are too small to parallelize. A large core parallelizes the products instead,
  // so that each weight is read once.
  void ShareSequences(absl::FunctionRef<void(Step)> run) const {
    constexpr int64_t kMostGateWeights = 1 << 19;
    constexpr int64_t kFewestSequences = 4;
    if (recurrent_.back().layer.weight.numel() > kMostGateWeights) return run({0, batch_});
    at::parallel_for(0, batch_, kFewestSequences,
                     [&](int64_t begin, int64_t end) { run({0, batch_, begin, end - begin}); });
  }

  Stage MakeStage(const Layer& layer, Matrix input, std::optional<Matrix> output = {}) {
    const int64_t width = layer.weight.size(1);
    return {layer, input, tape_.Make(width), output ? *output : tape_.Make(width)};
  }

  std::vector<Stage*> Stages() {
    std::vector<Stage*> stages = {&embed_deter_, &embed_stoch_, &mix_embeddings_};
    for (Stage& stage : recurrent_) stages.push_back(&stage);
    for (Stage& stage : posterior_) stages.push_back(&stage);
    return stages;
  }

  void Recur(Step step, Matrix next) const {
    embed_deter_.Forward(step);
    embed_stoch_.Forward(step);
    mix_embeddings_.Forward(step);
    recurrent_[0].Forward(step, Write::kAdd);
    for (size_t i = 1; i < recurrent_.size(); ++i) recurrent_[i].Forward(step);
    const Stage& gates = recurrent_.back();
    for (int64_t block = 0, blocks = gates.layer.blocks; block < blocks; ++block) {
      GruUpdate(step(gates.projected).Block(block, blocks), BiasOfBlock(gates.layer, block),
                step(embed_deter_.input).Block(block, blocks), next.Block(block, blocks));
    }
  }

  void Infer(Step step, uint8_t* classes) const {
    posterior_[0].Forward(step, Write::kAdd);
    for (size_t i = 1; i < posterior_.size(); ++i) posterior_[i].Forward(step);
    const Matrix logits = step(posterior_.back().projected);
    AddBias(posterior_.back().layer, logits);
    Sample(stoch_, logits, step(uniform_), step(softmax_), classes);
  }

  void PrepareBackward(Matrix logits_gradient) {
    posterior_.back().PrepareBackward(tape_, logits_gradient);
    for (Stage* stage : Stages()) {
      if (stage != &posterior_.back() && stage != &mix_embeddings_) stage->PrepareBackward(tape_);
    }
    mix_embeddings_.PrepareBackward(tape_, recurrent_[0].projected_gradient);
  }

  // From the last stage's projected_gradient back through all, adding to `input_gradient`.
  static void BackwardThrough(const std::vector<Stage>& stages, Step step, Matrix input_gradient) {
    for (size_t i = stages.size() - 1; i > 0; --i) {
      const Matrix between = step(stages[i - 1].projected_gradient);
      stages[i].BackwardThroughProduct(step, between);
      stages[i - 1].BackwardThroughNorm(step, between);
    }
    stages[0].BackwardThroughProduct(step, input_gradient, Write::kAdd);
  }

  // Turns `state_gradient` from that of this step's result into that of its input.
  void RecurBackward(Step step, Matrix state_gradient, Matrix embeddings_gradient) const {
    const Stage& gates = recurrent_.back();
    for (int64_t block = 0, blocks = gates.layer.blocks; block < blocks; ++block) {
      GruUpdateBackward(step(gates.projected).Block(block, blocks), BiasOfBlock(gates.layer, block),
                        step(embed_deter_.input).Block(block, blocks),
                        state_gradient.Block(block, blocks),
                        step(gates.projected_gradient).Block(block, blocks));
    }
    BackwardThrough(recurrent_, step, state_gradient);
    mix_embeddings_.BackwardThroughProduct(step, embeddings_gradient);
    embed_stoch_.BackwardThroughNorm(step, embeddings_gradient.Block(1, 3));
    embed_deter_.BackwardThroughNorm(step, embeddings_gradient.Block(0, 3));
    embed_deter_.BackwardThroughProduct(step, state_gradient, Write::kAdd);
  }

  Categoricals stoch_;
  int64_t steps_;
  int64_t batch_;
  Tape tape_;
  Matrix keep_, uniform_, softmax_;
  Posterior result_;
  Stage embed_deter_, embed_stoch_, mix_embeddings_;
  std::vector<Stage> recurrent_;  // From mix_deter to the gates.
  std::vector<Stage> posterior_;
};

}  // namespace

Posterior Observe(const RssmCore& core, const Latent& initial, const RssmInputs& inputs) {
  const auto scan = std::make_shared<Scan>(core, inputs);
  const auto& [latent, logits, stoch] = scan->Forward(initial);
  const TensorList outputs =
      Record(scan->Inputs(inputs), {latent.deter, logits, stoch},
             [scan](const TensorList& incoming) { return scan->Backward(incoming); });
  return {{outputs[0], latent.sample}, outputs[1], outputs[2]};
}

void Advance(const RssmCore& core, const Latent& state, const Tensor& action, const Tensor& next) {
  const torch::NoGradGuard no_grad;
  const Matrix result = AsMatrix(next);
  const Step all{0, result.rows};
  Tape tape(result.rows);
  const Matrix previous = tape.Keep(state.deter);

  const Matrix embeddings = tape.Make(core.mix_embeddings.weight.size(0));
  Stage{core.embed_deter, previous, embeddings.Block(0, 3), embeddings.Block(0, 3)}.Forward(all);
  OneHotProduct(state.sample.contiguous().data_ptr<uint8_t>(), core.stoch.variables,
                AsMatrix(core.embed_stoch.weight), embeddings.Block(1, 3), Write::kAssign);
  NormSilu(core.embed_stoch, embeddings.Block(1, 3), embeddings.Block(1, 3));
  CopyRows(tape.Keep(action), embeddings.Block(2, 3));

  // The hidden layer lives in `next`, each block of which is overwritten once its gates are made.
  Matrix hidden = result;
  Stage{core.mix_embeddings, embeddings, hidden}.Forward(all);
  Stage{core.mix_deter, previous, hidden, hidden}.Forward(all, Write::kAdd);
  for (const Layer& layer : core.deeper.layers) {
    const Matrix deeper = tape.Make(hidden.columns);
    Stage{layer, std::exchange(hidden, deeper), deeper, deeper}.Forward(all);
  }
  const int64_t blocks = core.gates.blocks;
  const Matrix gates = tape.Make(3 * result.columns / blocks);
  for (int64_t block = 0; block < blocks; ++block) {
    Product(hidden.Block(block, blocks), AsMatrix(core.gates.weight).Block(block, blocks), gates,
            Write::kAssign, PrecisionOf(core.gates.bfloat16));
    GruUpdate(gates, BiasOfBlock(core.gates, block), previous.Block(block, blocks),
              result.Block(block, blocks));
  }
}

}  // namespace dreamweir::nn::fused
