#pragma once

#include <cstdint>
#include <optional>

#include "common/agents/batch.h"
#include "common/nn/core/noise.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// The learning half of an agent. Every rank has one, and they stay equal.
class Trainer {
 public:
  struct Result {
    // Scalars, on the device. "skipped" is 1 if the update was not finite and changed nothing.
    Tensors metrics;
    // Fresh states for the last rows of each sequence, [rows, sequences, ...]. May be empty.
    Tensors states;
    // If the batch has importance: each sequence's new priority, finite and not negative.
    Tensor priorities;
  };

  virtual ~Trainer() = default;

  // The rows to sample for a sequence of learners.sequence_length steps.
  virtual int64_t rows_per_sequence() const = 0;
  // Those of them that come before its start.
  virtual int64_t lead_rows() const { return 0; }
  // Returns how many updates old the weights behind a row may be. The loss mask leaves out older
  // rows, and no batch has only those.
  virtual std::optional<int64_t> max_weight_lag() const { return std::nullopt; }
  virtual int64_t parameter_count() const = 0;

  // A function of the state, the batch, the noise and the spent budget alone. Runs the same
  // operations each time and reads nothing back from the device, so that an Updater can capture it.
  virtual Result Update(const Batch& batch, const nn::Noise& noise) = 0;

  // Tells the updates that follow which share of the run's budget is spent, from 0 to 1. All ranks
  // must be told the same.
  virtual void SetBudgetSpent(double /*share*/) {}

  // Live views; each set includes the one before. What acting needs; all networks; and all that
  // training must restore to go on exactly.
  virtual const Tensors& policy_weights() const = 0;
  virtual const Tensors& model_weights() const = 0;
  virtual const Tensors& state() const = 0;
};

}  // namespace dreamweir::agents
