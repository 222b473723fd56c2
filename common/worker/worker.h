#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/pinned_directory.h"
#include "common/base/process.h"
#include "common/base/seeds.h"
#include "common/config/loop_plan.h"
#include "common/envs/make_env.h"
#include "common/formats/weights.h"
#include "common/run/run_directory.h"
#include "common/run/summary.h"
#include "common/storage/uploader.h"
#include "common/telemetry/metrics.h"
#include "common/worker/heartbeat.h"
#include "common/worker/worker_storage.h"

namespace dreamweir {

// Holds what the processes of every role share: their slot in an experiment, metrics and heartbeat.
class Worker {
 public:
  // Implements a role's main(): reads the flags, registers, runs `body`, and reports its error.
  // `body` should return soon after exit() is requested, and may then return Cancelled.
  static int Main(int argc, char** argv, v1::Role role,
                  absl::FunctionRef<absl::Status(Worker&)> body);

  const v1::ExperimentSpec& experiment() const { return registration_.spec(); }
  // These return the worker's loop, and the experiment as that loop sees it. For the evaluator,
  // spec() is the whole experiment.
  const config::LoopPlan& loop() const { return loop_; }
  const v1::ExperimentSpec& spec() const { return loop_.spec; }
  const Spaces& spaces() const { return spaces_; }
  // Returns the run's directory. Its paths stay valid if the directory is moved.
  RunDirectory run() const {
    return RunDirectory(directory_.ok() ? directory_->path() : Path(registration_.run_dir()));
  }
  const v1::WorkerId& id() const { return id_; }
  int index() const { return id_.index(); }
  const std::string& host() const { return flags_.host; }
  GpuRequest gpu() const;
  // Returns a setting such as learners.device, with auto as its launcher has decided it, if it has.
  std::string Device(const std::string& setting) const {
    return setting == "auto" ? flags_.auto_device : setting;
  }
  // Returns how many cores are this worker's alone, if its launcher says so.
  std::optional<int> cores() const { return flags_.cores; }
  // Returns whether run() is for this worker alone, and the others' files are in object storage.
  bool has_own_directory() const { return !registration_.url().empty(); }
  absl::Duration timeout() const { return absl::Seconds(spec().supervision().timeout_seconds()); }
  // Returns whether this worker, or its group of learners, replaces one that was lost.
  bool replaces() const { return registration_.replaces(); }
  v1::Roster roster() const { return heartbeat_->roster(); }
  // Returns the group of an actor's WeightSubscribers. It is empty if there are no other actors.
  std::string DownloadGroup() const {
    return spec().actors().count() > 1 ? flags_.coordinator + " " + flags_.experiment : "";
  }
  // Returns a seed that differs between purposes, workers, resumes and restarts.
  uint64_t Seed(std::string_view purpose) const;

  const Membership& coordinator() const { return coordinator_; }
  telemetry::Metrics& metrics() { return metrics_; }
  std::stop_token finish() const { return heartbeat_->finish(); }
  std::stop_token exit() const { return heartbeat_->exit(); }
  // A report that it has finished waits until its files are uploaded, if they have to be.
  void Report(const v1::Report& report);
  // Ends the heartbeat, with `status` as its last report. Main does this if `body` has not.
  void SignOff(const absl::Status& status);
  void AwaitExit();
  // Extends how long the main thread may block by the time that a slow disk needs to write `bytes`.
  // Returns the new limit.
  absl::Duration ExpectWritesOf(int64_t bytes);
  // These write to the log, and report to the coordinator for the run's status.
  void ReportDevice(const std::string& description);
  void Warn(const std::string& warning);
  // Reports STEM.gif in the run's videos, if there is one, for TensorBoard.
  void ReportVideo(const std::string& stem, const std::string& kind, const Weights& shown);

  // Starts a batch of the experiment's environments, with this worker's seed and stop token.
  absl::StatusOr<std::unique_ptr<envs::Env>> MakeEnv(envs::BatchOptions options);

  // Fails if this host cannot see the run directory. A role that writes there calls it first.
  absl::Status CheckSeesRun() const;

  // Starts this worker's server, and lets the others find it.
  absl::StatusOr<rpc::Server> Serve(const std::vector<grpc::Service*>& services,
                                    rpc::ServerLimits limits = {});

  // Waits until all workers of `role` serve, and connects to them, by index. They are those of its
  // own loop, unless `group` says which.
  template <typename Service>
  absl::StatusOr<std::vector<rpc::Peer<Service>>> Connect(v1::Role role,
                                                          std::optional<config::Group> group = {}) {
    if (!group) group = role == v1::ROLE_LEARNER ? loop_.learner_group : loop_.actor_group;
    const bool dream = group == config::Group::kDream;
    DW_ASSIGN_OR_RETURN(const std::vector<std::string> addresses, Find(role, dream));
    std::vector<rpc::Peer<Service>> peers;
    peers.reserve(addresses.size());
    for (int i = 0; const std::string& address : addresses) {
      const std::string name = WorkerName(role, i++, dream);
      peers.emplace_back(name, heartbeat_->RouteTo(name, address), timeout());
    }
    return peers;
  }

  // Runs `wait` on the role's main thread, showing `cause` in the status and timing it in the
  // metrics. A cause that begins with "its" is the worker's own work, and any other is a peer.
  template <typename Wait>
  auto WaitFor(const std::string& cause, Wait wait) {
    const Waiting waiting(*this, cause);
    return wait();
  }

 private:
  class Waiting {
   public:
    Waiting(Worker& worker, const std::string& cause);
    ~Waiting();

   private:
    Worker& worker_;
  };

  struct Flags {
    std::string coordinator;
    std::string experiment;
    std::optional<int> index;
    std::optional<int> gpu;
    std::string host = rpc::kLoopback;
    std::optional<int> local_index, cores;
    std::string auto_device = "auto";
    std::string credentials;
    bool dream = false;
    std::optional<int> start;
    int port = 0;
    int metrics_port = 0;
    std::string advertise;
    bool insecure = false;
  };

  Worker(Flags flags, v1::WorkerId id, v1::RegisterResponse registration);

  static absl::Status Join(Flags flags, v1::Role role,
                           absl::FunctionRef<absl::Status(Worker&)> body,
                           const std::stop_token& signal);

  absl::Status Run(absl::FunctionRef<absl::Status(Worker&)> body, const std::stop_token& signal);
  // Downloads what it needs from object storage, and opens its log.
  absl::Status PrepareFiles();
  // Repeats `attempt` for as long as the object storage has an outage.
  absl::Status AwaitStorage(absl::FunctionRef<absl::Status()> attempt);
  void OnUploadFailure(const absl::Status& failure);
  absl::Status FinishUploads(absl::Duration patience);
  // Takes the spaces from the coordinator, or else starts an environment to find them.
  absl::Status LearnSpaces();
  absl::StatusOr<std::vector<std::string>> Find(v1::Role role, bool dream);

  Flags flags_;
  v1::WorkerId id_;
  v1::RegisterResponse registration_;
  absl::StatusOr<PinnedDirectory> directory_ = PinnedDirectory::Open(registration_.run_dir());
  config::LoopPlan loop_;
  Spaces spaces_;
  Membership coordinator_;
  telemetry::Metrics metrics_;
  std::optional<Heartbeat> heartbeat_;
  std::optional<absl::Status> outcome_;
  std::optional<TemporaryDirectory> inputs_;
  absl::Time warned_of_uploads_ = absl::InfinitePast();  // Only the uploader's thread uses it.
  std::optional<storage::Uploader> uploader_;
};

}  // namespace dreamweir
