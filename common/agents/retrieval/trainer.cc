#include "common/agents/retrieval/trainer.h"

#include "common/agents/model_free/optimizer.h"
#include "common/agents/retrieval/model.h"
#include "common/nn/core/device.h"

namespace dreamweir::agents::retrieval {
namespace {

class RetrievalTrainer final : public Trainer {
 public:
  RetrievalTrainer(const v1::ExperimentSpec& experiment, const v1::RetrievalSpec& spec,
                   const v1::LearnersSpec& learners, const Spaces& spaces, torch::Device device,
                   nn::Collective& ranks)
      : length_(learners.sequence_length()),
        model_(experiment, spec, spaces, device, nn::UsesBfloat16(learners.precision(), device)),
        optimizer_(spec.optimizer(), learners, model_.parameters(), ranks),
        state_(model_.weights()) {
    state_.insert(optimizer_.adam().state().begin(), optimizer_.adam().state().end());
  }

  // The last row is only a successor.
  int64_t rows_per_sequence() const override { return length_ + 1; }
  int64_t parameter_count() const override { return nn::CountElements(model_.parameters()); }
  const Tensors& policy_weights() const override { return model_.weights(); }
  const Tensors& model_weights() const override { return model_.weights(); }
  const Tensors& state() const override { return state_; }

  Result Update(const Batch& batch, const nn::Noise& noise) override {
    const Tensors& rows = batch.rows;
    const Tensor counts = batch.loss_mask.defined()
                              ? batch.loss_mask
                              : torch::ones_like(rows.at(column::kIsLast), torch::kBool);
    Tensors encoder_losses;
    const Code code = model_.Encode(rows, &encoder_losses);
    const v1::RetrievalSpec& spec = model_.spec();
    const Tensor sample = code.mean.addcmul(
        (code.log_variance / 2).exp(),
        noise.Generate("latent", nn::Noise::Kind::kNormal, {length_ + 1}, spec.latents()));
    const Tensor truth =
        rows.at(column::Observation(model_.image_name())).to(torch::kFloat32).div_(255);
    StartAtTheMeanColour(truth);
    const Tensor kl =
        (code.mean.square() + code.log_variance.exp() - code.log_variance - 1).sum(-1) / 2;
    const Tensor warmth = (optimizer_.adam().steps() / spec.kl_warmup()).clamp_max(1);

    model_free::Loss loss(optimizer_.MeanWeights(counts));
    loss.Add("loss/reconstruction", 1,
             (model_.Decode(sample) - truth).square().flatten(2).mean(-1));
    loss.Add("loss/kl", spec.kl_scale(), warmth * kl);
    loss.AddEncoderLosses(encoder_losses);
    loss.Note("kl", kl);
    Result result{loss.Minimize(optimizer_)};
    Remember(rows, code, counts);
    result.metrics.merge(optimizer_.TakeMetrics());
    return result;
  }

 private:
  // From grey, the first steps towards a mostly black image overshoot into where the sigmoid is
  // flat, and small objects are never learned.
  void StartAtTheMeanColour(const Tensor& images) const {
    const Tensor colour = images.flatten(0, -2).mean(0) / optimizer_.ranks().size();
    optimizer_.ranks().AllReduce(colour);
    const Tensor bias = model_.parameters().at("decoder/0/bias").detach();
    bias.copy_(colour.logit(1e-3).where(optimizer_.adam().steps() == 0, bias));
  }

  void Remember(const Tensors& rows, const Code& code, const Tensor& counts) {
    const Tensor is_transition = (counts & (rows.at(column::kIsLast) == 0)).to(torch::kUInt8);
    is_transition[-1].zero_();
    // Lays the sequences of all ranks end to end.
    const auto in_line = [&](const Tensor& x) {
      return optimizer_.ranks().AllGather(x.detach().transpose(0, 1).contiguous()).flatten(0, 2);
    };
    const Tensor transitions = in_line(is_transition);
    model_.memory().Insert(
        {in_line(code.mean), in_line(code.log_variance), in_line(model_.ToNumbers(rows)),
         in_line(rows.at(column::kReward)), in_line(rows.at(column::kIsTerminal)), transitions,
         transitions.roll(-1) == 0},
        optimizer_.applied());
  }

  int64_t length_;
  Model model_;
  model_free::Optimizer optimizer_;
  Tensors state_;
};

}  // namespace

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& experiment,
                                     const v1::RetrievalSpec& spec,
                                     const v1::LearnersSpec& learners, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks) {
  return std::make_unique<RetrievalTrainer>(experiment, spec, learners, spaces, device, ranks);
}

}  // namespace dreamweir::agents::retrieval
