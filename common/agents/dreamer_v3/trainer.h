#pragma once

#include <memory>

#include "common/agents/dreamer_v3/imagination.h"
#include "common/agents/dreamer_v3/world_model.h"
#include "common/agents/trainer.h"
#include "common/nn/gradient_averager.h"
#include "common/nn/laprop.h"

namespace dreamweir::agents::dreamer_v3 {

// One evaluation of the loss, with all that went into it.
struct Objective {
  Observed observed;
  Imagined imagined;
  BehaviourLosses behaviour;
  Tensor replay_returns;
  Tensor replay_critic_loss;  // [T-1, B]
  Tensors means;              // Of each term, unscaled.
  Tensor total;
};

class DreamerTrainer final : public Trainer {
 public:
  DreamerTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device,
                 nn::Collective& ranks);

  // One extra row in front supplies the state and the action that the sequence starts from.
  int64_t rows_per_sequence() const override { return sequence_length_ + 1; }
  int64_t parameter_count() const override { return nn::CountElements(parameters_); }

  Result Update(const Batch& batch, const nn::Noise& noise) override;

  const Tensors& policy_weights() const override { return policy_weights_; }
  const Tensors& model_weights() const override { return model_weights_; }
  const Tensors& state() const override { return state_; }

  // The forward pass of Update. It moves the return normalizer.
  Objective Evaluate(const Sequences& sequences, const nn::Noise& noise);

  const Model& model() const { return model_; }

 private:
  Model MakeModel(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device);
  void AddUp(Objective& objective, const Tensor& weights) const;
  void MoveSlowCritic(const Tensor& applied);

  int64_t sequence_length_;
  nn::Collective& ranks_;
  Tensors parameters_, slow_parameters_, policy_weights_, model_weights_, state_;
  Model model_;
  nn::FlatParameters flat_;
  nn::GradientAverager averager_;
  nn::LaProp optimizer_;
  nn::ReturnNormalizer normalizer_;
};

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks);

}  // namespace dreamweir::agents::dreamer_v3
