// Compares an experiment with the run that it resumes.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

struct Change {
  std::string key;
  bool resumable = false;
  std::string before = "null";
  std::string after = "null";
};

std::vector<Change> ChangesBetween(const v1::ExperimentSpec& before,
                                   const v1::ExperimentSpec& after);

// Refuses a change to a key that the schema does not mark as resumable.
absl::Status CheckResumable(const v1::ExperimentSpec& before, const v1::ExperimentSpec& after);

}  // namespace dreamweir::config
