#pragma once

#include <cstdint>
#include <optional>

#include "common/agents/batch.h"
#include "common/nn/core/noise.h"
#include "common/nn/core/tensors.h"

namespace dreamweir::agents {

// Trains an agent's networks. Every rank has one, and their states stay equal.
class Trainer {
 public:
  struct Result {
    // These are scalars on the device. "skipped" is 1 if a non-finite update changed nothing.
    Tensors metrics;
    // These are fresh states for each sequence's last rows, [rows, sequences, ...], or empty.
    Tensors states;
    // This has each sequence's new priority, finite and not negative, if the batch has importance.
    Tensor priorities;
  };

  virtual ~Trainer() = default;

  // Returns how many rows to sample for a sequence of learners.sequence_length steps.
  virtual int64_t rows_per_sequence() const = 0;
  // Returns how many of those rows come before the sequence's start.
  virtual int64_t lead_rows() const { return 0; }
  // Returns how many updates old the weights behind a row may be. The loss mask leaves out older
  // rows, and no batch has only those.
  virtual std::optional<int64_t> max_weight_lag() const { return std::nullopt; }
  virtual int64_t parameter_count() const = 0;

  // Makes one update, which must depend only on the state, the batch, the noise and the spent
  // budget. It must run the same operations each time and read nothing back from the device, so
  // that an Updater can capture it.
  virtual Result Update(const Batch& batch, const nn::Noise& noise) = 0;

  // Tells the updates that follow which share of the run's budget is spent, from 0 to 1. All ranks
  // must be told the same.
  virtual void SetBudgetSpent(double /*share*/) {}

  // These return live views of what acting needs, of all networks, and of all that training must
  // restore to go on exactly. Each set includes the one before it.
  virtual const Tensors& policy_weights() const = 0;
  virtual const Tensors& model_weights() const = 0;
  virtual const Tensors& state() const = 0;
};

}  // namespace dreamweir::agents
