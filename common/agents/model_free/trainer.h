#pragma once

#include <memory>
#include <optional>

#include "common/agents/model_free/optimizer.h"
#include "common/agents/model_free/torso.h"
#include "common/agents/trainer.h"

namespace dreamweir::agents::model_free {

// A batch, as an algorithm reads it.
struct Experience {
  rl::Transitions transitions;  // With observations and rewards after their Scaling.
  Tensors inputs;               // For all of its rows.
  Tensors states;               // From before the first of those.
  Tensor importance;            // May be undefined.
  // For the trained steps.
  Tensor trained;        // bool: the step has an action, and is in the batch's loss mask.
  Tensor discounts;      // 0 where the step terminates its episode.
  Tensor actions;        // Encoded, as the environment got them.
  Tensor pixel_returns;  // With pixel control.
};

// Where an algorithm's parameters go.
struct Scopes {
  nn::Scope acting;    // Trained, and sent to the actors.
  nn::Scope training;  // Trained.
  nn::Scope frozen;    // Only saved. With the name of a trained one, it starts as its copy.
};

// What is an agent's own in learning.
class Algorithm {
 public:
  struct SequenceSpec {
    double discount;
    int64_t burn_in = 0;
    int64_t n = 1;  // The rows after the trained steps.
    int64_t steps_per_update = 1;
    std::optional<int64_t> max_weight_lag;
    bool anneals = false;  // The learning rate follows the budget.
  };

  virtual ~Algorithm() = default;

  virtual SequenceSpec sequence_spec() const = 0;
  // Under the rules of Trainer::Update.
  virtual Trainer::Result Learn(const Experience& experience, Optimizer& optimizer,
                                const nn::Noise& noise) = 0;
  // Live views of what a checkpoint needs besides the parameters.
  virtual Tensors statistics() const { return {}; }
};

using AlgorithmMaker = std::unique_ptr<Algorithm> (*)(const Scopes&, const NetworkConfig&);

std::unique_ptr<Trainer> MakeTrainerWith(AlgorithmMaker make_algorithm,
                                         const v1::ExperimentSpec& spec, const Spaces& spaces,
                                         torch::Device device, nn::Collective& ranks);

template <typename Made>
std::unique_ptr<Trainer> MakeTrainer(const v1::ExperimentSpec& spec, const Spaces& spaces,
                                     torch::Device device, nn::Collective& ranks) {
  return MakeTrainerWith(
      [](const Scopes& scopes, const NetworkConfig& network_config) -> std::unique_ptr<Algorithm> {
        return std::make_unique<Made>(scopes, network_config);
      },
      spec, spaces, device, ranks);
}

}  // namespace dreamweir::agents::model_free
