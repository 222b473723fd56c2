#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dreamweir/v1/coordinator.pb.h"
#include "tools/cli/sweep/plan.h"

namespace dreamweir::cli {

// Keeps sweep.jsonl, which says which experiment each of a sweep's runs has become.
class SweepRecord {
 public:
  struct Earlier {
    std::string id;
    std::vector<std::string> changes;  // These overrides give it the settings that are planned now.
  };

  // `coordinator` is empty for a sweep on this machine. A sweep cannot move between the two.
  static absl::StatusOr<SweepRecord> Open(const Path& directory, const std::string& coordinator);

  // Returns the experiment that `run` continues, if there is one. Returns InvalidArgument if its
  // settings have changed in a way that a resume does not allow.
  absl::StatusOr<std::optional<Earlier>> Find(const PlannedRun& run) const;
  absl::Status Add(const PlannedRun& run, const std::string& id);

  // Returns a request id that is the same whenever this sweep submits this run.
  std::string RequestId(const PlannedRun& run) const;
  // Returns whether this sweep submitted the experiment. Another coordinator may have the same id.
  bool Owns(const v1::ExperimentStatus& status) const {
    return status.request_id().starts_with(sweep_id_ + "/");
  }

  Path directory() const { return file_.parent_path(); }

 private:
  struct Entry {
    std::string place;  // This has the values of the grid's keys, and the seed.
    std::string config;
  };

  void Remember(const std::string& id, Entry entry);

  Path file_;
  std::string sweep_id_;
  std::map<std::string, Entry> entries_;  // The keys are the experiments' ids.
};

}  // namespace dreamweir::cli
