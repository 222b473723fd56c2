#include "common/agents/model_free/trainer.h"

#include "common/agents/model_free/pixel_control.h"
#include "common/agents/weight_seed.h"
#include "common/config/schema/parts.h"
#include "common/nn/core/device.h"

namespace dreamweir::agents::model_free {
namespace {

class ModelFreeTrainer final : public Trainer {
 public:
  ModelFreeTrainer(AlgorithmMaker make_algorithm, const v1::ExperimentSpec& spec,
                   const Spaces& spaces, torch::Device device, nn::Collective& ranks)
      : network_config_(spec, spaces, device),
        algorithm_(make_algorithm(MakeScopes(device), network_config_)),
        sequence_(algorithm_->sequence_spec()),
        layout_{sequence_.burn_in, spec.learners().sequence_length(), sequence_.n,
                network_config_.format.frame_stack()},
        pixels_(spec, spaces),
        critic_normalizer_(CriticSpaces(spaces), network_config_.network.normalize_observations(),
                           device, critic_statistics_) {
    model_.insert(acting_.begin(), acting_.end());
    optimizer_.emplace(config::PartOf<v1::AdamSpec>(spec), spec.learners(), model_, ranks,
                       sequence_.steps_per_update);
    parameter_count_ = nn::CountElements(model_);
    for (const auto& [name, weight] : frozen_)
      model_["frozen/" + name] = weight.requires_grad_(false);
    acting_.merge(Tensors(scaling_.buffers()));
    model_.merge(Tensors(scaling_.buffers()));
    model_.merge(Tensors(critic_statistics_));
    state_ = model_;
    state_.merge(Tensors(optimizer_->adam().state()));
    state_.merge(algorithm_->statistics());
  }

  int64_t rows_per_sequence() const override { return layout_.rows(); }
  int64_t lead_rows() const override { return layout_.lead(); }
  std::optional<int64_t> max_weight_lag() const override { return sequence_.max_weight_lag; }
  int64_t parameter_count() const override { return parameter_count_; }
  const Tensors& policy_weights() const override { return acting_; }
  const Tensors& model_weights() const override { return model_; }
  const Tensors& state() const override { return state_; }

  void SetBudgetSpent(double share) override {
    if (sequence_.anneals) optimizer_->adam().SetBudgetSpent(share);
  }

  Result Update(const Batch& batch, const nn::Noise& noise) override {
    const Tensors earlier_statistics = nn::Clone(scaling_.buffers());
    const Tensors earlier_critic_statistics = nn::Clone(critic_statistics_);
    scaling_.Update(batch.rows, optimizer_->ranks());
    critic_normalizer_.Update(batch.rows, optimizer_->ranks());
    const Tensor rate = optimizer_->adam().Rate();
    const Experience experience = Read(batch);
    Result result = algorithm_->Learn(experience, *optimizer_, noise);
    nn::CopyIntoUnless(optimizer_->applied(), scaling_.buffers(), earlier_statistics);
    if (!critic_statistics_.empty())
      nn::CopyIntoUnless(optimizer_->applied(), critic_statistics_, earlier_critic_statistics);
    result.metrics["learning_rate"] = rate;
    result.metrics.merge(optimizer_->TakeMetrics());
    return result;
  }

 private:
  Scopes MakeScopes(torch::Device device) {
    const v1::ExperimentSpec& spec = network_config_.spec;
    const bool bfloat16 = nn::UsesBfloat16(spec.learners().precision(), device);
    const auto scope = [&](Tensors& into) {
      return nn::Scope(into, WeightSeed(spec), device, bfloat16).With(network_config_.activation());
    };
    return {scope(acting_), scope(model_), scope(frozen_)};
  }

  Experience Read(const Batch& batch) const {
    Tensors rows = critic_normalizer_(scaling_.observations()(batch.rows));
    rows[column::kReward] = scaling_.Rewards(rows.at(column::kReward));
    const auto gamma =
        sequence_.reads_n_step_returns ? std::optional(sequence_.discount) : std::nullopt;
    Experience out{.transitions = rl::ToTransitions(rows, layout_, gamma),
                   .states = batch.states,
                   .importance = batch.importance};
    rl::Transitions& transitions = out.transitions;
    if (network_config_.format.previous_width() > 0) {
      transitions.previous_reward =
          scaling_.RewardInputs(batch.rows.at(column::kReward).slice(0, layout_.lead()));
    }
    out.inputs = network_config_.format.FromSequences(transitions);
    for (const auto& [name, type] : network_config_.format.spaces().critic_observations) {
      const std::string key = column::Observation(name);
      out.inputs[key] = rows.at(key).slice(0, layout_.lead());
    }

    const Tensors onwards = SliceSteps(batch.rows, layout_.lead() + layout_.burn_in);
    const Tensors trained = SliceSteps(onwards, 0, layout_.length);
    out.trained = transitions.valid;
    if (batch.loss_mask.defined()) {
      out.trained =
          out.trained & batch.loss_mask.narrow(0, layout_.lead() + layout_.burn_in, layout_.length);
    }
    out.discounts = (~transitions.done).to(torch::kFloat32) * sequence_.discount;
    out.actions = network_config_.format.codec().Encode(trained);
    if (pixels_.enabled()) out.pixel_returns = pixels_.Returns(onwards).slice(0, 0, layout_.length);
    return out;
  }

  const NetworkConfig network_config_;
  const Scaling& scaling_ = network_config_.format.scaling();
  Tensors acting_, model_, frozen_, state_;
  std::unique_ptr<Algorithm> algorithm_;
  const Algorithm::SequenceSpec sequence_;
  const rl::SequenceLayout layout_;
  const PixelTask pixels_;
  // Acting needs neither, so they are not among its weights.
  Tensors critic_statistics_;
  const rl::ObservationNormalizer critic_normalizer_;
  std::optional<Optimizer> optimizer_;
  int64_t parameter_count_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> MakeTrainerWith(AlgorithmMaker make_algorithm,
                                         const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device, nn::Collective& ranks) {
  return std::make_unique<ModelFreeTrainer>(make_algorithm, spec, spaces, device, ranks);
}

}  // namespace dreamweir::agents::model_free
