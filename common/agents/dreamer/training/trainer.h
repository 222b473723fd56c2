#pragma once

#include <memory>

#include "common/agents/dreamer/training/imagination.h"
#include "common/agents/dreamer/training/optimizer.h"
#include "common/agents/dreamer/training/world_model.h"
#include "common/agents/trainer.h"

namespace dreamweir::agents::dreamer {

// Holds one evaluation of the loss, with its intermediate results.
struct Objective {
  Observed observed;
  // These two are empty for an agent that plans, and so has no actor.
  Imagined imagined{.policy = nn::ActionDistribution({})};
  ActorCriticTerms behaviour;
  // These are [T-1, B], or undefined unless the critic also learns on replayed rows.
  Tensor replay_returns, replay_critic_loss;
  Tensors means;  // This has the unscaled mean of each loss term.
  Tensor total;
};

// Trains the world model, the actor and the critic, all from one backward pass.
class DreamerTrainer final : public Trainer {
 public:
  DreamerTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device,
                 nn::Collective& ranks);

  // With stored states, one extra row in front supplies the state and the action to start from.
  int64_t rows_per_sequence() const override {
    return sequence_length_ + (recipe_.stores_states ? 1 : 0);
  }
  int64_t parameter_count() const override { return nn::CountElements(parameters_); }

  Result Update(const Batch& batch, const nn::Noise& noise) override;

  const Tensors& policy_weights() const override { return policy_weights_; }
  const Tensors& model_weights() const override { return model_weights_; }
  const Tensors& state() const override { return state_; }

  // Runs the forward pass of Update. It also updates the return normalizer.
  Objective Evaluate(const Sequences& sequences, const nn::Noise& noise);

  const Model& model() const { return model_; }

 private:
  Model MakeModel(const v1::ExperimentSpec& spec, const Spaces& spaces, torch::Device device,
                  bool frozen);
  Sequences SequencesOf(const Batch& batch) const;
  void ActorCriticLosses(Objective& objective, const Tensors& rows, const nn::Noise& noise);
  void TotalLoss(Objective& objective, const Tensor& weights) const;
  void MoveSlowCritic(const Tensor& applied);

  const Recipe recipe_;
  int64_t sequence_length_;
  nn::Collective& ranks_;
  Tensors parameters_, slow_parameters_, policy_weights_, model_weights_, state_;
  Model model_;
  Optimizer optimizer_;
  Model frozen_;  // It must be built after the optimizer, which moves the parameters' memory.
  rl::ReturnNormalizer normalizer_;
};

std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks);

}  // namespace dreamweir::agents::dreamer
