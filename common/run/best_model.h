#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>

#include "common/run/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir {

// Keeps the model with a run's highest evaluation, across resumes. Of equal ones it keeps the
// later.
class BestModelKeeper {
 public:
  // Scores are comparable only on one `task`, a text that stands for the evaluated environment. A
  // stored score of another task is therefore beaten by any new one.
  BestModelKeeper(RunDirectory run, std::string_view task);

  // Stores `model`, the contents of a file of weights, if no earlier evaluation was higher.
  absl::Status Offer(const v1::Evaluation& evaluation, std::string_view model);

 private:
  const RunDirectory run_;
  const uint32_t task_;
  std::optional<double> best_return_;
};

}  // namespace dreamweir
