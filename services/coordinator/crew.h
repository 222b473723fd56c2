#pragma once

#include <absl/status/statusor.h>
#include <spdlog/logger.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/process.h"
#include "common/data/run_directory.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// The workers of one start of an experiment, as child processes: the local launcher. Supervise must
// always be called from one long-lived thread, whose death they would take for the coordinator's.
class Crew {
 public:
  struct Member {
    v1::WorkerStatus status;
    std::optional<ChildProcess> process;
    absl::Time heard;
    std::string error;  // That it reported, and when.
    absl::Time failed_at = absl::InfinitePast();

    std::string name() const;
    void Hear(const v1::HeartbeatRequest& beat);
  };

  // `log` must outlive it.
  Crew(const v1::ExperimentSpec& spec, std::string experiment, std::string coordinator,
       RunDirectory run, spdlog::logger& log);

  // Starts the workers, and restarts the actors and the evaluator as often as the experiment
  // allows. Any other loss is an error, which names its first cause.
  absl::Status Supervise();

  // Asks all to exit, and kills those that have not when their time is up. Call it until it
  // returns true: then all are gone.
  bool Dismiss();

  // NotFound for a process that is not, or no longer, a member.
  absl::StatusOr<Member*> Find(const v1::WorkerId& id);

  // How a member that is gone ended.
  std::string Obituary(Member& member) const;

  std::vector<Member>& members() { return members_; }
  const std::vector<Member>& members() const { return members_; }
  int restarts() const;

 private:
  absl::Status Launch(Member& member);
  absl::Status Replace(Member& member, const std::string& cause);

  const absl::Duration timeout_;
  const int max_restarts_;
  const std::string experiment_;
  const std::string coordinator_;
  const RunDirectory run_;
  spdlog::logger& log_;
  std::vector<Member> members_;
  absl::Time supervised_at_ = absl::InfiniteFuture();
  std::optional<absl::Time> dismissed_at_;
};

}  // namespace dreamweir::coordinator
