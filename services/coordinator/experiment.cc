#include "services/coordinator/experiment.h"

#include <absl/strings/numbers.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "common/base/logging.h"
#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/parts.h"
#include "common/config/validation.h"
#include "common/config/writer.h"
#include "common/data/dataset.h"
#include "common/data/space_proto.h"
#include "common/data/spawns.h"
#include "common/telemetry/summary.h"
#include "services/coordinator/launchers.h"
#include "services/coordinator/provenance.h"

namespace dreamweir::coordinator {
namespace {

bool HasCheckpoints(const RunDirectory& run) {
  return !run.checkpoints().empty() || !run.dream().checkpoints().empty();
}

// The figures that the run in `run` has reached, if `spec` may resume it; zeros if there is none.
absl::StatusOr<v1::ExperimentStatus> EarlierStatus(const v1::ExperimentSpec& spec,
                                                   const Spaces& spaces, const RunDirectory& run) {
  if (!Exists(run.summary())) {
    if (!Exists(run.config()) && !Exists(run.metrics())) return v1::ExperimentStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        run.root().string(), " is no run directory, for it has no summary.json, yet it ",
        "holds files that a run would write over; choose another"));
  }
  if (Exists(run.config())) {
    DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec before, config::LoadExperiment(run.config()));
    DW_RETURN_IF_ERROR(config::CheckResumable(before, spec));
  }
  if (HasCheckpoints(run) && Exists(run.spaces())) {
    DW_ASSIGN_OR_RETURN(const std::string json, ReadFile(run.spaces()));
    DW_ASSIGN_OR_RETURN(const Spaces before, Annotate(SpacesFromJson(json), run.spaces().string()));
    DW_RETURN_IF_ERROR(CheckSameSpaces(spaces, before));
  }
  return telemetry::ReadSummary(run);
}

// The learner reads them.
absl::Status CheckInputsExist(const v1::ExperimentSpec& spec) {
  for (const auto& [key, path] :
       {std::pair{"init_from", spec.init_from()}, {"dream.init_from", spec.dream().init_from()}}) {
    if (!path.empty() && !Exists(path))
      return absl::NotFoundError(absl::StrCat(key, ": ", path, " does not exist"));
  }
  if (spec.replay().preload().empty()) return absl::OkStatus();
  return Annotate(ListDataset(spec.replay().preload()).status(), "replay.preload");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Experiment>> Experiment::Open(const std::string& id,
                                                             const v1::ExperimentSpec& spec,
                                                             const Spaces& spaces,
                                                             const RunDirectory& run, Host& host) {
  if (!host.by_hand && !HasCheckpoints(run)) DW_RETURN_IF_ERROR(CheckInputsExist(spec));
  if (!host.by_hand && !spec.dream().spawn().empty())
    DW_RETURN_IF_ERROR(ReadSpawns(spec.dream(), spaces).status());
  DW_RETURN_IF_ERROR(MakeDirectories(run.root()));
  DW_ASSIGN_OR_RETURN(Descriptor lock, LockDirectory(run.root()));
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, EarlierStatus(spec, spaces, run));
  status.set_starts(status.starts() + 1);
  status.set_revision(kRevision);
  *status.mutable_hardware() = DescribeHardware();
  status.set_id(id);
  status.set_name(spec.name());
  status.set_run_dir(run.root().string());
  std::unique_ptr<Experiment> experiment(
      new Experiment(spec, spaces, std::move(status), std::move(lock), host));
  DW_RETURN_IF_ERROR(experiment->Begin());
  return experiment;
}

Experiment::Experiment(const v1::ExperimentSpec& spec, Spaces spaces, v1::ExperimentStatus status,
                       Descriptor lock, Host& host)
    : spec_(spec),
      spaces_(std::move(spaces)),
      status_(std::move(status)),
      run_(status_.run_dir()),
      lock_(std::move(lock)),
      host_(host),
      log_(spdlog::default_logger()->clone(status_.id())),
      record_(spec.stop(), run_, status_, /*offline=*/spec.actors().count() == 0),
      crew_(
          spec,
          host.by_hand ? MakeManualLauncher() : MakeLocalLauncher(status_.id(), host.address, run_),
          *log_) {}

absl::Status Experiment::Begin() {
  const bool goal_stands = status_.stop_reason() == "eval_return" &&
                           spec_.stop().has_eval_return() &&
                           status_.eval_return() >= spec_.stop().eval_return();
  status_.set_state(v1::STATE_PENDING);
  status_.clear_stop_reason();
  status_.clear_error();
  if (goal_stands) End("eval_return");

  DW_RETURN_IF_ERROR(run_.Create());
  // First, or a reader of the summary would take the run for one whose coordinator has died.
  DW_RETURN_IF_ERROR(telemetry::WriteWhereabouts(run_, {host_.address, status_.id()}));
  DW_RETURN_IF_ERROR(telemetry::WriteSummary(run_, status_));
  DW_RETURN_IF_ERROR(WriteFileAtomically(run_.config(), config::ToYaml(spec_)));
  DW_RETURN_IF_ERROR(WriteFileAtomically(run_.spaces(), SpacesToJson(spaces_)));
  if (!host_.serves_one_run) DW_RETURN_IF_ERROR(AlsoLogTo(run_.log("coordinator"), *log_));
  log_->info("start {}, in {}", status_.starts(), status_.run_dir());
  if (spec_.actors().count() == 0 && !spec_.stop().has_updates() && !spec_.stop().has_seconds() &&
      !spec_.stop().has_dream_steps())
    Warn("without actors no steps are collected, and neither stop.updates nor stop.seconds is set");
  const int64_t left = spec_.stop().env_steps() - status_.env_steps();
  const int64_t stored = spec_.replay().durable() ? status_.env_steps() : 0;
  if (left > 0 && stored + left < spec_.replay().prefill() &&
      spec_.replay().selector() != "queue" && spec_.replay().preload().empty() && !goal_stands &&
      !spec_.dream().frozen()) {
    Warn(absl::StrCat("there will be no update: stop.env_steps leaves ", left,
                      " steps, and replay.prefill is ", spec_.replay().prefill()));
  }
  return absl::OkStatus();
}

void Experiment::Tick() {
  record_.Advance(SteadyNow());
  if (directive_ != v1::DIRECTIVE_EXIT) Steer();
  status_.set_restarts(earlier_restarts_ + crew_.restarts());
  ShowMetrics();
  if (directive_ == v1::DIRECTIVE_EXIT && crew_.Dismiss()) return Conclude();
  if (summary_.Due()) FailUnlessOk(telemetry::WriteSummary(run_, status_));
}

const Member& Experiment::chief() const {
  return *std::ranges::find_if(crew_.members(), &Member::leads);
}

void Experiment::Steer() {
  FailUnlessOk(crew_.Supervise());
  if (chief().started) status_.set_state(v1::STATE_RUNNING);
  if (record_.goal_met()) return End("eval_return");
  if (status_.stop_reason().empty()) {
    if (spec_.stop().has_seconds() && status_.wall_seconds() >= spec_.stop().seconds() &&
        directive_ == v1::DIRECTIVE_RUN) {
      status_.set_stop_reason("seconds");
      directive_ = v1::DIRECTIVE_FINISH;
    }
  } else if (chief().finished && (record_.evaluated() || !config::HasAgent(spec_))) {
    directive_ = v1::DIRECTIVE_EXIT;
  }
}

void Experiment::End(const std::string& reason) {
  if (status_.stop_reason().empty()) status_.set_stop_reason(reason);
  directive_ = v1::DIRECTIVE_EXIT;
}

void Experiment::Stop() {
  if (directive_ == v1::DIRECTIVE_EXIT) return;
  // Even after a limit was reached: the last evaluation is cut short.
  status_.set_stop_reason("requested");
  directive_ = v1::DIRECTIVE_EXIT;
}

void Experiment::Warn(const std::string& warning) {
  log_->warn("{}", warning);
  status_.add_warnings(warning);
}

void Experiment::FailUnlessOk(const absl::Status& status) {
  if (status.ok() || !status_.error().empty()) return;
  log_->error("{}", status.message());
  status_.set_error(status.message());
  directive_ = v1::DIRECTIVE_EXIT;
}

void Experiment::Conclude() {
  for (const Member& member : crew_.members()) {
    if (!member.started || !member.present() || (member.finished && member.error.empty())) continue;
    FailUnlessOk(absl::AbortedError(absl::StrCat(
        member.finished ? "" : "the last checkpoint was not written: ", crew_.Obituary(member))));
  }
  if (record_.goal_met()) status_.set_stop_reason("eval_return");
  status_.set_state(!status_.error().empty()               ? v1::STATE_FAILED
                    : status_.stop_reason() == "requested" ? v1::STATE_STOPPED
                                                           : v1::STATE_SUCCEEDED);
  status_.clear_env_steps_per_second();
  status_.clear_updates_per_second();
  status_.clear_progress();
  status_.clear_seconds_left();
  if (const absl::Status written = telemetry::WriteSummary(run_, status_); !written.ok()) {
    FailUnlessOk(written);
    status_.set_state(v1::STATE_FAILED);
  }
  log_->info("{} at {} steps and {} updates", telemetry::StateName(status_.state()),
             status_.env_steps(), status_.updates());
  unlink(run_.coordinator().c_str());
  lock_ = Descriptor();
}

void Experiment::ShowMetrics() {
  const auto show = [&](const char* name, const char* help, auto value) {
    host_.metrics.Gauge(name, help, {{"experiment", status_.id()}}).Set(static_cast<double>(value));
  };
  show("experiment_env_steps", "Agent steps collected. A resume can set it back.",
       status_.env_steps());
  show("experiment_env_frames", "The simulator's own steps.", status_.env_frames());
  show("experiment_updates", "Updates made. A resume can set it back.", status_.updates());
  if (spec_.has_dream()) {
    show("experiment_dream_steps", "Agent steps dreamed.", status_.dream_steps());
    show("experiment_model_updates", "Updates of the dream's model.", status_.model_updates());
  }
  show("experiment_restarts", "Workers that were restarted.", status_.restarts());
  if (status_.has_eval_return()) {
    show("experiment_eval_return", "Mean return of the newest evaluation.", status_.eval_return());
  }
  if (status_.has_train_return()) {
    show("experiment_train_return", "Mean return of the actors' newest episodes.",
         status_.train_return());
  }
}

v1::ExperimentStatus Experiment::status() const {
  v1::ExperimentStatus status = status_;
  if (telemetry::HasEnded(status)) return status;
  v1::WorkerStatus& self = *status.add_workers();
  self.set_role(v1::ROLE_COORDINATOR);
  self.set_pid(getpid());
  self.set_address(host_.address);
  self.set_metrics_address(host_.metrics.address());
  for (const Member& member : crew_.members()) {
    if (member.present() || crew_.by_hand()) *status.add_workers() = member.status;
  }
  return status;
}

absl::StatusOr<v1::RegisterResponse> Experiment::Register(const v1::RegisterRequest& request) {
  DW_ASSIGN_OR_RETURN(const Member* member, crew_.Admit(request));
  v1::RegisterResponse response;
  *response.mutable_spec() = spec_;
  *response.mutable_spaces() = ToProto(spaces_);
  response.set_run_dir(status_.run_dir());
  response.set_by_hand(crew_.by_hand());
  response.set_generation(status_.starts());
  response.set_restarts(member->status.restarts());
  return response;
}

absl::StatusOr<v1::HeartbeatResponse> Experiment::Heartbeat(const v1::HeartbeatRequest& request) {
  DW_ASSIGN_OR_RETURN(Member* const member, crew_.Find(request.worker()));
  member->Hear(request);
  const v1::Report& report = request.report();
  if (report.progress().has_updates() && report.progress().updates() < status_.updates()) {
    Warn(absl::StrCat("the run had made ", status_.updates(), " updates, but goes on from ",
                      report.progress().updates(), ": no later checkpoint is whole"));
    status_.clear_eval_return();
  }
  for (const std::string& warning : report.warnings()) Warn(member->name() + ": " + warning);
  if (member == &chief() && !report.device().empty())
    status_.mutable_hardware()->set_learner(report.device());
  FailUnlessOk(record_.Add(report));
  // A request that this coordinator did not make was a signal from outside, which the crew will
  // see.
  if (member == &chief() && status_.stop_reason().empty() && report.finished() != "requested") {
    status_.set_stop_reason(report.finished());
  }
  v1::HeartbeatResponse response;
  response.set_directive(directive_);
  return response;
}

absl::StatusOr<v1::FindWorkersResponse> Experiment::FindWorkers(
    const v1::FindWorkersRequest& request) {
  DW_RETURN_IF_ERROR(crew_.Find(request.worker()).status());
  v1::FindWorkersResponse response;
  for (const Member& member : crew_.members()) {
    if (member.status.role() == request.role() && member.status.dream() == request.dream())
      response.add_addresses(member.status.address());
  }
  return response;
}

absl::StatusOr<v1::RendezvousResponse> Experiment::Rendezvous(
    const v1::RendezvousRequest& request) {
  DW_RETURN_IF_ERROR(crew_.Find(request.worker()).status());
  const std::string key =
      absl::StrCat(telemetry::GroupName(request.worker().dream()), "/", request.key());
  if (request.has_set()) rendezvous_[key] = request.set();
  if (request.has_add()) {
    std::string& value = rendezvous_.try_emplace(key, "0").first->second;
    int64_t number = 0;
    if (!absl::SimpleAtoi(value, &number)) return InvalidArgument(key, " does not hold a number");
    value = absl::StrCat(number + request.add());
  }
  v1::RendezvousResponse response;
  if (rendezvous_.contains(key)) response.set_value(rendezvous_[key]);
  return response;
}

}  // namespace dreamweir::coordinator
