// An experiment's status as people and scripts see it: in summary.json and from --json.
#pragma once

#include <absl/status/statusor.h>

#include <nlohmann/json.hpp>
#include <string>

#include "common/run/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir {

using Json = nlohmann::ordered_json;

// "running", "learner", "actor-1" or "dream-actor-1"
std::string StateName(v1::State state);
std::string RoleName(v1::Role role);
std::string WorkerName(v1::Role role, int index, bool dream = false);
// For a WorkerId or a WorkerStatus.
std::string WorkerNameOf(const auto& worker) {
  return WorkerName(worker.role(), worker.index(), worker.dream());
}
inline const char* GroupName(bool dream) { return dream ? "dream" : "main"; }

bool HasEnded(const v1::ExperimentStatus& status);

Json StatusToJson(const v1::ExperimentStatus& status);

// Ended by a newline; on one line if `indent` is -1. Bytes that are not UTF-8 are replaced.
std::string FormatJson(const Json& json, int indent = 2);

absl::Status WriteSummary(const RunDirectory& run, const v1::ExperimentStatus& status);
// Also writes the copy that stands in if the summary is damaged.
absl::Status WriteSummaryAndCopy(const RunDirectory& run, const v1::ExperimentStatus& status);

// For a run that no coordinator holds: if its summary says that it is live, it has failed. A
// damaged one is made up from the run's other files, with a warning in the log.
absl::StatusOr<v1::ExperimentStatus> ReadSummary(const RunDirectory& run);

// coordinator.json, which lasts as long as a coordinator holds the run.
struct CoordinatorAddress {
  std::string address;
  std::string experiment;
  bool secure = false;  // It needs credentials.
};
absl::Status WriteCoordinatorAddress(const RunDirectory& run,
                                     const CoordinatorAddress& whereabouts);
absl::StatusOr<CoordinatorAddress> ReadCoordinatorAddress(const RunDirectory& run);

}  // namespace dreamweir
