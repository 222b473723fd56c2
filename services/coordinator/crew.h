#pragma once

#include <absl/status/statusor.h>
#include <spdlog/logger.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::coordinator {

// A place in a crew, and what is known of the process that fills it.
struct Member {
  std::string name() const;
  void Hear(const v1::HeartbeatRequest& beat);
  bool leads() const { return status.role() == v1::ROLE_LEARNER && status.index() == 0; }
  bool present() const { return status.pid() != 0; }

  v1::WorkerStatus status;
  uint64_t incarnation = 0;  // Of the process that registered.
  absl::Time heard;
  bool left = false;  // It has sent its last heartbeat.
  // A first learner rank has reported its progress; and that its last checkpoint is written.
  bool started = false, finished = false;
  std::string error;  // That it reported, and when.
  absl::Time failed_at = absl::InfinitePast();
};

// How workers come to be, and how they are got rid of.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // For a vacant place. Returns the process id, or 0 if somebody else has to start it.
  virtual absl::StatusOr<int> Start(const Member& member) = 0;
  // How its process ended, if it has.
  virtual std::optional<std::string> Ending(const Member& member) = 0;
  virtual void Signal(const Member& /*member*/, int /*signal*/) {}
  // Kills the process, as far as it can.
  virtual void Forget(const Member& /*member*/) {}
  virtual bool by_hand() const { return false; }
};

// The workers of one start of an experiment.
class Crew {
 public:
  // `log` must outlive it.
  Crew(const v1::ExperimentSpec& spec, std::unique_ptr<Launcher> launcher, spdlog::logger& log);

  // Starts the workers, and restarts the actors and the evaluator as often as the experiment
  // allows. Any other loss is an error, which names its first cause.
  absl::Status Supervise();

  // Asks all to exit, and gives up on those that have not when their time is up. Call it until it
  // returns true: then all are gone.
  bool Dismiss();

  // Gives a new process its place. Unavailable while it is not yet clear whether that is free.
  absl::StatusOr<Member*> Admit(const v1::RegisterRequest& request);
  // NotFound for a process that is not, or no longer, a member.
  absl::StatusOr<Member*> Find(const v1::WorkerId& id);

  // How a member that is gone ended.
  std::string Obituary(const Member& member) const;

  const std::vector<Member>& members() const { return members_; }
  bool by_hand() const { return launcher_->by_hand(); }
  int restarts() const;

 private:
  absl::Status Launch(Member& member);
  absl::Status Replace(Member& member, const std::string& cause);

  const absl::Duration timeout_;
  const absl::Duration join_timeout_;
  const int max_restarts_;
  const std::unique_ptr<Launcher> launcher_;
  spdlog::logger& log_;
  std::vector<Member> members_;
  absl::Time supervised_at_ = absl::InfiniteFuture();
  std::optional<absl::Time> dismissed_at_;
};

}  // namespace dreamweir::coordinator
