#include "common/dreams/diffusion/trainer.h"

#include <ATen/record_function.h>
#include <absl/strings/str_cat.h>

#include "common/agents/model_free/optimizer.h"
#include "common/agents/weight_seed.h"
#include "common/dreams/diffusion/model.h"
#include "common/nn/core/device.h"

namespace dreamweir::dreams::diffusion {
namespace {

using agents::model_free::Loss;
using agents::model_free::Optimizer;

// A sequence has the context of its first step, and then a row for each step. The denoiser learns
// from the first few steps, the upsampler from the first, and the reward model from all.
class DiffusionTrainer final : public agents::Trainer {
 public:
  DiffusionTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device,
                   nn::Collective& ranks)
      : model_(nn::Scope(weights_, agents::WeightSeed(spec), device,
                         nn::UsesBfloat16(spec.dream().learners().precision(), device)),
               spec.dream().diffusion(), spaces),
        length_(spec.dream().learners().sequence_length()),
        state_(weights_) {
    if (spec.dream().frozen()) return;
    for (const auto& [network, settings] :
         {std::pair{Model::kDenoiser, model_.spec.denoiser().optimizer()},
          {Model::kUpsampler, model_.spec.upsampler().optimizer()},
          {Model::kRewardEnd, model_.spec.reward_end().optimizer()}}) {
      Tensors own = weights_;
      std::erase_if(own, [&](const auto& named) {
        return !named.first.starts_with(network) || !named.second.requires_grad();
      });
      if (own.empty()) continue;
      const Optimizer& optimizer =
          optimizers_.try_emplace(network, settings, spec.dream().learners(), own, ranks)
              .first->second;
      for (const auto& [name, tensor] : optimizer.adam().state())
        state_[absl::StrCat(network, "/", name)] = tensor;
    }
  }

  int64_t rows_per_sequence() const override { return context_ + length_; }
  int64_t parameter_count() const override { return nn::CountElements(weights_); }
  const Tensors& policy_weights() const override { return weights_; }
  const Tensors& model_weights() const override { return weights_; }
  const Tensors& state() const override { return state_; }

  Result Update(const agents::Batch& batch, const nn::Noise& noise) override {
    const Tensor& pixels = batch.rows.at(model_.image);
    const Sequences sequences{model_.SmallFrames(pixels), model_.EncodeActions(batch.rows),
                              batch.rows.at(column::kIsFirst) != 0};
    Result result{{{"skipped", torch::zeros({}, sequences.frames.options())}}};
    const auto minimize = [&](const char* network, const std::string& name, Loss loss) {
      Optimizer& optimizer = optimizers_.at(network);
      result.metrics.merge(loss.Minimize(optimizer));
      result.metrics.erase("loss/total");
      const Tensors own = optimizer.TakeMetrics();
      result.metrics["gradient_norm/" + name] = own.at("gradient_norm");
      result.metrics["skipped"] = result.metrics.at("skipped").maximum(own.at("skipped"));
    };
    minimize(Model::kDenoiser, "denoiser", DenoiserLoss(sequences, noise));
    if (model_.upsampler)
      minimize(Model::kUpsampler, "upsampler", UpsamplerLoss(sequences, pixels, noise));
    if (model_.reward_end)
      minimize(Model::kRewardEnd, "reward_end", RewardEndLoss(sequences, batch.rows));
    return result;
  }

 private:
  // Each [rows, sequences, ...].
  struct Sequences {
    Tensor frames, actions, is_first;
  };

  // An episode's first frame follows from nothing, so it is no target.
  Loss Over(const char* network, const Sequences& sequences, int64_t steps) const {
    return Loss(
        optimizers_.at(network).MeanWeights(~sequences.is_first.narrow(0, context_, steps)));
  }

  Loss DenoiserLoss(const Sequences& sequences, const nn::Noise& noise) const {
    RECORD_USER_SCOPE("denoiser");
    const int64_t steps = model_.spec.predicted_frames();
    const Tensor frames = sequences.frames.slice(0, 0, context_ + steps).clone();
    std::vector<Tensor> losses;
    for (int64_t step = 0; step < steps; ++step) {
      const auto before = [&](const Tensor& x) { return x.narrow(0, step, context_); };
      const History history =
          model_.Recall(before(frames), before(sequences.actions), before(sequences.is_first));
      const int64_t row = context_ + step;
      const auto [loss, denoised] = model_.denoiser.ComputeLoss(
          sequences.frames[row], history.AsContext(), model_.spec.noised_context(), noise,
          absl::StrCat("denoiser/", step));
      losses.push_back(loss);
      frames[row].copy_(
          torch::where(sequences.is_first[row].view({-1, 1, 1, 1}), frames[row], denoised));
    }
    Loss loss = Over(Model::kDenoiser, sequences, steps);
    loss.Add("loss/denoiser", 1, torch::stack(losses));
    return loss;
  }

  Loss UpsamplerLoss(const Sequences& sequences, const Tensor& pixels,
                     const nn::Noise& noise) const {
    RECORD_USER_SCOPE("upsampler");
    const Context context =
        model_.UpsamplerContext(nn::ToSigned(pixels[context_ - 1]), sequences.frames[context_]);
    const Denoiser::DenoisingLoss denoising = model_.upsampler->ComputeLoss(
        nn::ToSigned(pixels[context_]), context, /*noise_context=*/false, noise, "upsampler");
    Loss loss = Over(Model::kUpsampler, sequences, 1);
    loss.Add("loss/upsampler", 1, denoising.loss.unsqueeze(0));
    return loss;
  }

  Loss RewardEndLoss(const Sequences& sequences, const Tensors& rows) const {
    RECORD_USER_SCOPE("reward and end");
    const auto leaving = [&](const Tensor& x) { return x.narrow(0, context_ - 1, length_); };
    const auto arriving = [&](const char* name) { return rows.at(name).slice(0, context_); };
    nn::ImageEngine engine;
    const RewardEnd::Prediction predicted = (*model_.reward_end)(
        engine, sequences.frames.slice(0, context_ - 1), leaving(sequences.actions),
        leaving(sequences.is_first),
        torch::zeros({sequences.frames.size(1), model_.reward_end->state_size()},
                     sequences.frames.options()));
    Loss loss = Over(Model::kRewardEnd, sequences, length_);
    loss.Add("loss/reward", 1,
             model_.reward_end->RewardLoss(predicted.reward_logits, arriving(column::kReward)));
    loss.Add(
        "loss/end", 1,
        CrossEntropy(predicted.end_logits, (arriving(column::kIsTerminal) != 0).to(torch::kInt64)));
    return loss;
  }

  Tensors weights_;
  const Model model_;
  const int64_t context_ = model_.spec.context_frames();
  const int64_t length_;
  std::map<std::string, Optimizer> optimizers_;
  Tensors state_;
};

}  // namespace

std::unique_ptr<agents::Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                             torch::Device device, nn::Collective& ranks) {
  return std::make_unique<DiffusionTrainer>(spec, spaces, device, ranks);
}

}  // namespace dreamweir::dreams::diffusion
