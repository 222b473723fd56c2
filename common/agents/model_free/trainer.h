#pragma once

#include <memory>
#include <optional>

#include "common/agents/model_free/optimizer.h"
#include "common/agents/model_free/torso.h"
#include "common/agents/trainer.h"

namespace dreamweir::agents::model_free {

// Holds a batch in the form that an Algorithm reads.
struct Experience {
  rl::Transitions transitions;  // Scaling has been applied to its observations and rewards.
  Tensors inputs;               // These cover all rows of `transitions`.
  Tensors states;               // These are from before the first of those rows.
  Tensor importance;            // It is undefined without prioritized replay.
  // The rest cover only the trained steps.
  Tensor trained;        // This bool says that the step has an action and is in the loss mask.
  Tensor discounts;      // This is gamma, or 0 where the step terminates its episode.
  Tensor actions;        // These are encoded, as the environment got them.
  Tensor pixel_returns;  // It is defined only with pixel control.
};

// Holds the scopes in which an algorithm creates its parameters.
struct Scopes {
  nn::Scope acting;    // These are trained, and sent to the actors.
  nn::Scope training;  // These are trained, and not sent to the actors.
  nn::Scope frozen;    // These are only saved. One named like a trained one starts as its copy.
};

// Defines how one agent learns. The trainer around it prepares each batch and owns the optimizer.
class Algorithm {
 public:
  struct SequenceSpec {
    double discount;
    int64_t burn_in = 0;
    int64_t n = 1;  // This many rows follow the trained steps.
    bool reads_n_step_returns = false;
    int64_t steps_per_update = 1;
    std::optional<int64_t> max_weight_lag;
    bool anneals = false;  // If set, the learning rate falls as the run's budget is spent.
  };

  virtual ~Algorithm() = default;

  virtual SequenceSpec sequence_spec() const = 0;
  // Makes one update. It must keep to the rules of Trainer::Update.
  virtual Trainer::Result Learn(const Experience& experience, Optimizer& optimizer,
                                const nn::Noise& noise) = 0;
  // Returns live views of what a checkpoint needs besides the parameters.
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
