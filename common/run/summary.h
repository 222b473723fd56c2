// Converts an experiment's status to and from the JSON of summary.json and of --json output.
#pragma once

#include <absl/status/statusor.h>

#include <nlohmann/json.hpp>
#include <string>

#include "common/run/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir {

using Json = nlohmann::ordered_json;

// These return the names that users see, such as "running" for a state, "learner" for a role, and
// "actor-1" or "dream-actor-1" for a worker.
std::string StateName(v1::State state);
std::string RoleName(v1::Role role);
std::string WorkerName(v1::Role role, int index, bool dream = false);
// Returns the WorkerName() of a v1::WorkerId or a v1::WorkerStatus.
std::string WorkerNameOf(const auto& worker) {
  return WorkerName(worker.role(), worker.index(), worker.dream());
}
inline const char* GroupName(bool dream) { return dream ? "dream" : "main"; }

bool HasEnded(const v1::ExperimentStatus& status);
// Returns where a run's files are kept: its place in object storage, or else its directory.
inline const std::string& FilesOf(const v1::ExperimentStatus& status) {
  return status.url().empty() ? status.run_dir() : status.url();
}

Json StatusToJson(const v1::ExperimentStatus& status);

// Returns `json` as text with a final newline, on one line if `indent` is -1. Invalid UTF-8 bytes
// are replaced.
std::string FormatJson(const Json& json, int indent = 2);

absl::Status WriteSummary(const RunDirectory& run, const v1::ExperimentStatus& status);
// Writes the summary, and the backup that ReadSummary() uses if the summary is damaged.
absl::Status WriteSummaryAndCopy(const RunDirectory& run, const v1::ExperimentStatus& status);

// Reads the status of a run that no coordinator holds, so a run recorded as pending or running is
// reported as failed. A damaged summary is reconstructed from the backup or the checkpoints, with a
// warning in the log.
absl::StatusOr<v1::ExperimentStatus> ReadSummary(const RunDirectory& run);

// Holds the contents of coordinator.json, which exists while a coordinator holds the run.
struct CoordinatorAddress {
  std::string address;
  std::string experiment;
  bool secure = false;  // If true, a client needs credentials.
};
absl::Status WriteCoordinatorAddress(const RunDirectory& run,
                                     const CoordinatorAddress& coordinator);
absl::StatusOr<CoordinatorAddress> ReadCoordinatorAddress(const RunDirectory& run);

}  // namespace dreamweir
