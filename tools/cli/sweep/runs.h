#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"
#include "tools/cli/display.h"
#include "tools/cli/sweep/record.h"

namespace dreamweir::cli {

// Starts a sweep's runs on a coordinator, and follows them to their ends.
class SweepRuns {
 public:
  struct Run {
    PlannedRun plan;
    std::optional<SweepRecord::Earlier> earlier;
    // A run that was refused has failed with that error, and has no run_dir.
    v1::ExperimentStatus status;
  };

  // `config` and `encoder_pickle` say where a user's encoder comes from. `record` must outlive it.
  SweepRuns(Connection connection, SweepRecord& record, std::vector<Run> runs, Path config,
            std::string encoder_pickle)
      : connection_(std::move(connection)),
        record_(record),
        runs_(std::move(runs)),
        config_(std::move(config)),
        encoder_pickle_(std::move(encoder_pickle)) {}

  // Submits or resumes each run that has work left, and returns when all have ended. It waits for a
  // coordinator that is being restarted, unless `is_lost` says that none will come.
  absl::Status RunAll(const std::stop_token& stop, absl::FunctionRef<bool()> is_lost);
  // Stops the runs, the queued ones first, and waits for their checkpoints.
  absl::Status StopAll(absl::FunctionRef<bool()> is_lost);

  const std::vector<Run>& runs() const { return runs_; }
  // Returns the statuses of the runs that have been submitted or refused so far.
  v1::ListResponse Statuses() const;

 private:
  Connection::Outcome Start(const Run& run, const std::stop_token& stop) const;
  // Returns NotFound if the run has to start anew.
  Connection::Outcome Continue(const SweepRecord::Earlier& earlier,
                               const std::stop_token& stop) const;
  absl::Status Refresh(const std::stop_token& stop);
  absl::Status AwaitEnds(const std::stop_token& stop, absl::FunctionRef<bool()> is_lost);

  Connection connection_;
  SweepRecord& record_;
  std::vector<Run> runs_;
  Path config_;
  std::string encoder_pickle_;
  SweepDisplay display_;
};

}  // namespace dreamweir::cli
