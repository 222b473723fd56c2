#include "services/coordinator/experiment.h"

#include <absl/strings/numbers.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "common/base/logging.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/config/budget.h"
#include "common/config/parts.h"
#include "common/config/validation.h"
#include "common/config/writer.h"
#include "common/data/space_proto.h"
#include "common/telemetry/summary.h"
#include "services/coordinator/admission.h"
#include "services/coordinator/provenance.h"

namespace dreamweir::coordinator {
namespace {

constexpr int kMostWarnings = 200;

// summary.json has newer figures than the database.
v1::ExperimentStatus StatusToTakeOver(const v1::ExperimentStatus& stored) {
  absl::StatusOr<v1::ExperimentStatus> status =
      telemetry::ReadSummary(RunDirectory(stored.run_dir()));
  if (!status.ok()) return stored;
  status->set_state(stored.state());
  status->set_stop_reason(stored.stop_reason());
  status->set_error(stored.error());
  status->set_updates(std::max(status->updates(), stored.updates()));
  status->set_restarts(stored.restarts());
  if (stored.has_eval_return()) status->set_eval_return(stored.eval_return());
  *status->mutable_warnings() = stored.warnings();
  return *std::move(status);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Experiment>> Experiment::Open(v1::StoredExperiment stored,
                                                             const Host& host) {
  const RunDirectory run(stored.status().run_dir());
  DW_RETURN_IF_ERROR(MakeDirectories(run.root()));
  DW_ASSIGN_OR_RETURN(Descriptor lock, LockDirectory(run.root()));
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, stored.has_run()
                                                       ? StatusToTakeOver(stored.status())
                                                       : Admit(stored, host.is_local));
  status.set_starts(status.starts() + (stored.has_run() ? 0 : 1));
  status.set_revision(kRevision);
  const std::string learner = stored.has_run() ? status.hardware().learner() : "";
  *status.mutable_hardware() = DescribeHardware();
  status.mutable_hardware()->set_learner(learner);
  status.set_id(stored.status().id());
  status.set_name(stored.spec().name());
  status.set_run_dir(run.root().string());
  *stored.mutable_status() = std::move(status);
  stored.clear_ticket();
  std::unique_ptr<Experiment> experiment(new Experiment(std::move(stored), std::move(lock), host));
  DW_RETURN_IF_ERROR(experiment->Begin());
  return experiment;
}

Experiment::Experiment(v1::StoredExperiment stored, Descriptor lock, const Host& host)
    : stored_(std::move(stored)),
      lock_(std::move(lock)),
      host_(host),
      log_(spdlog::default_logger()->clone(status_.id())),
      record_(spec_.stop(), run_, status_, /*offline=*/spec_.actors().count() == 0),
      crew_(spec_, stored_.run(), host.make_launcher(spec_, status_), *log_) {}

absl::Status Experiment::Begin() {
  const bool takes_over = stored_.has_run();
  const bool goal_stands = status_.stop_reason() == "eval_return" &&
                           spec_.stop().has_eval_return() &&
                           status_.eval_return() >= spec_.stop().eval_return();
  if (takes_over) {
    record_.Recall(stored_.run().evaluated_updates(), stored_.run().goal_met());
  } else {
    status_.set_state(v1::STATE_PENDING);
    status_.clear_stop_reason();
    status_.clear_error();
    if (goal_stands) End("eval_return");
  }
  UpdateRoster();

  DW_RETURN_IF_ERROR(run_.Create());
  // First, or a reader of the summary would take the run for one whose coordinator has died.
  DW_RETURN_IF_ERROR(
      telemetry::WriteWhereabouts(run_, {host_.address, status_.id(), host_.secure}));
  DW_RETURN_IF_ERROR(telemetry::WriteSummary(run_, status_));
  DW_RETURN_IF_ERROR(WriteFileAtomically(run_.config(), config::ToYaml(spec_)));
  if (stored_.has_spaces()) DW_RETURN_IF_ERROR(TakeSpaces(stored_.spaces()));
  if (!host_.serves_one_run) DW_RETURN_IF_ERROR(AlsoLogTo(run_.log("coordinator"), *log_));
  log_->info("start {}, in {}", status_.starts(), status_.run_dir());
  if (takes_over) Warn("the coordinator was restarted, and has taken the workers over");
  if (!takes_over && !goal_stands) WarnOfLimits();
  return absl::OkStatus();
}

absl::Status Experiment::TakeSpaces(const v1::Spaces& spaces) {
  DW_RETURN_IF_ERROR(CheckSpacesOfRun(spaces, run_));
  DW_ASSIGN_OR_RETURN(const Spaces parsed, FromProto(spaces));
  *stored_.mutable_spaces() = ToProto(parsed);
  changed_ = true;
  return WriteFileAtomically(run_.spaces(), SpacesToJson(parsed));
}

void Experiment::WarnOfLimits() {
  if (spec_.actors().count() == 0 && !spec_.stop().has_updates() && !spec_.stop().has_seconds() &&
      !spec_.stop().has_dream_steps())
    Warn("without actors no steps are collected, and neither stop.updates nor stop.seconds is set");
  if (const auto warning =
          config::DescribeShortBudget(spec_, status_.env_steps(), status_.updates()))
    Warn(*warning);
}

void Experiment::WarnOfAnnealing() {
  std::erase_if(standstills_, [&](const config::Standstill& standstill) {
    if (status_.updates() <= standstill.updates + 1) return false;
    Warn(absl::StrCat("the learning rate has been 0 since update ", standstill.updates,
                      "; raise or unset ", standstill.key, " to learn on"));
    return true;
  });
}

void Experiment::Tick() {
  record_.Advance(SteadyNow());
  if (directive_ != v1::DIRECTIVE_EXIT) Steer();
  status_.set_restarts(earlier_restarts_ + crew_.restarts());
  changed_ |= crew_.launches() != stored_.run().launches();
  UpdateRoster();
  if (directive_ == v1::DIRECTIVE_EXIT && crew_.Dismiss()) return Conclude();
  if (!summary_.Due()) return;
  if (const absl::Status written = telemetry::WriteSummary(run_, status_); !written.ok())
    Warn(std::string(written.message()));
}

void Experiment::UpdateRoster() {
  roster_.set_actors(spec_.actors().count());
  roster_.set_dream_actors(spec_.dream().actors().count());
  roster_.set_evaluated_updates(
      spec_.deterministic() && !record_.goal_met() ? record_.evaluated_updates() : -1);
  uint64_t version =
      DeriveSeed(roster_.actors(), roster_.dream_actors(), roster_.evaluated_updates());
  for (const Member& member : crew_.members()) {
    if (!member.leads() && member.status().role() != v1::ROLE_REPLAY) continue;
    (*roster_.mutable_addresses())[member.name()] = member.status().address();
    version = DeriveSeed(version, member.status().address(), ";");
  }
  roster_.set_version(version | 1);
}

const Member& Experiment::chief() const {
  return *std::ranges::find_if(crew_.members(), &Member::leads);
}

void Experiment::Steer() {
  FailUnlessOk(crew_.Supervise());
  if (chief().stored.started()) status_.set_state(v1::STATE_RUNNING);
  if (record_.goal_met()) return End("eval_return");
  if (status_.stop_reason().empty()) {
    if (spec_.stop().has_seconds() && status_.wall_seconds() >= spec_.stop().seconds()) {
      status_.set_stop_reason("seconds");
      Direct(v1::DIRECTIVE_FINISH);
    }
  } else if (chief().stored.finished() && (record_.evaluated() || !config::HasAgent(spec_))) {
    Direct(v1::DIRECTIVE_EXIT);
  }
}

void Experiment::Direct(v1::Directive directive) {
  changed_ |= directive > directive_;
  directive_ = std::max(directive_, directive);
}

void Experiment::End(const std::string& reason) {
  if (status_.stop_reason().empty()) status_.set_stop_reason(reason);
  Direct(v1::DIRECTIVE_EXIT);
}

void Experiment::Stop() {
  if (directive_ == v1::DIRECTIVE_EXIT) return;
  // Even after a limit was reached: the last evaluation is cut short.
  status_.set_stop_reason("requested");
  Direct(v1::DIRECTIVE_EXIT);
}

absl::Status Experiment::Scale(const v1::ScaleRequest& request) {
  if (directive_ != v1::DIRECTIVE_RUN)
    return absl::FailedPreconditionError(status_.id() + " is ending");
  v1::ExperimentSpec spec = spec_;
  if (request.has_actors()) {
    if (spec.actors().count() == 0 || request.actors() < 1)
      return InvalidArgument("actors cannot be scaled from or to 0; stop the run, and resume it");
    spec.mutable_actors()->set_count(request.actors());
  }
  if (request.has_dream_actors()) {
    if (!spec.has_dream()) return InvalidArgument(status_.id(), " has no dream");
    spec.mutable_dream()->mutable_actors()->set_count(request.dream_actors());
  }
  DW_RETURN_IF_ERROR(config::Validate(spec));
  if (const auto spaces = FromProto(stored_.spaces()); spaces.ok())
    DW_RETURN_IF_ERROR(config::CheckFitsSpaces(spec, *spaces));
  DW_RETURN_IF_ERROR(WriteFileAtomically(run_.config(), config::ToYaml(spec)));
  log_->info("scaling to {} actors and {} dream actors", spec.actors().count(),
             spec.dream().actors().count());
  crew_.Resize(spec_ = spec);
  changed_ = true;
  return absl::OkStatus();
}

void Experiment::Warn(const std::string& warning) {
  log_->warn("{}", warning);
  if (status_.warnings_size() < kMostWarnings &&
      std::ranges::count(status_.warnings(), warning) == 0)
    status_.add_warnings(warning);
}

void Experiment::FailUnlessOk(const absl::Status& status) {
  if (status.ok() || !status_.error().empty()) return;
  log_->error("{}", status.message());
  status_.set_error(status.message());
  Direct(v1::DIRECTIVE_EXIT);
}

void Experiment::Conclude() {
  for (const Member& member : crew_.members()) {
    if (!member.stored.started() || !member.present() ||
        (member.stored.finished() && member.error.empty()))
      continue;
    FailUnlessOk(absl::AbortedError(
        absl::StrCat(member.stored.finished() ? "" : "the last checkpoint was not written: ",
                     crew_.Obituary(member))));
  }
  if (const absl::Status written = record_.LogEpisodes(); !written.ok())
    Warn(std::string(written.message()));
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
  changed_ = true;
}

v1::ExperimentStatus Experiment::status() const {
  v1::ExperimentStatus status = status_;
  if (telemetry::HasEnded(status)) return status;
  v1::WorkerStatus& self = *status.add_workers();
  self.set_role(v1::ROLE_COORDINATOR);
  self.set_pid(getpid());
  self.set_address(host_.address);
  self.set_metrics_address(host_.metrics_address);
  for (const Member& member : crew_.members()) {
    if (member.present() || !crew_.is_local()) *status.add_workers() = member.status();
  }
  return status;
}

std::optional<v1::StoredExperiment> Experiment::TakeChange() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  stored_.clear_run();
  if (telemetry::HasEnded(status_)) return stored_;
  v1::StoredRun& run = *stored_.mutable_run();
  for (const Member& member : crew_.members()) *run.add_workers() = member.stored;
  run.set_launches(crew_.launches());
  run.set_directive(directive_);
  run.set_evaluated_updates(record_.evaluated_updates());
  run.set_goal_met(record_.goal_met());
  return stored_;
}

absl::StatusOr<v1::RegisterResponse> Experiment::Register(const v1::RegisterRequest& request) {
  if (request.has_start() && request.start() != status_.starts()) {
    return absl::FailedPreconditionError(absl::StrCat("this worker is for start ", request.start(),
                                                      " of ", status_.id(), ", which is at start ",
                                                      status_.starts()));
  }
  DW_ASSIGN_OR_RETURN(const Member* member, crew_.Admit(request));
  changed_ = true;
  v1::RegisterResponse response;
  *response.mutable_spec() = spec_;
  if (stored_.has_spaces()) *response.mutable_spaces() = stored_.spaces();
  response.set_run_dir(status_.run_dir());
  response.set_by_hand(!crew_.is_local());
  response.set_generation(status_.starts());
  response.set_restarts(member->stored.launch());
  response.set_replaces(member->stored.generation() > 0);
  return response;
}

absl::StatusOr<v1::HeartbeatResponse> Experiment::Heartbeat(const v1::HeartbeatRequest& request) {
  v1::HeartbeatResponse response;
  const absl::StatusOr<Member*> member = crew_.Find(request.worker());
  if (!member.ok()) {
    response.set_directive(v1::DIRECTIVE_LEAVE);
    return response;
  }
  changed_ |= (*member)->Hear(request);
  Note(**member, request.report());
  response.set_directive(directive_);
  if (request.roster_version() != roster_.version()) *response.mutable_roster() = roster_;
  return response;
}

void Experiment::Note(const Member& member, const v1::Report& report) {
  if (report.progress().has_updates() && report.progress().updates() < status_.updates()) {
    Warn(absl::StrCat("the run had made ", status_.updates(), " updates, but goes on from ",
                      report.progress().updates(), ", its newest whole checkpoint"));
    if (!record_.goal_met()) status_.clear_eval_return();
  }
  for (const std::string& warning : report.warnings()) Warn(member.name() + ": " + warning);
  if (report.has_spaces() && !stored_.has_spaces()) FailUnlessOk(TakeSpaces(report.spaces()));
  if (const absl::Status written = record_.Add(report); !written.ok())
    Warn(std::string(written.message()));
  changed_ |= !report.evaluations().empty();
  if (&member != &chief()) return;
  WarnOfAnnealing();
  if (!report.device().empty()) status_.mutable_hardware()->set_learner(report.device());
  // A request that this coordinator did not make was a signal from outside, which the crew will
  // see.
  if (status_.stop_reason().empty() && report.finished() != "requested")
    status_.set_stop_reason(report.finished());
}

absl::StatusOr<v1::FindWorkersResponse> Experiment::FindWorkers(
    const v1::FindWorkersRequest& request) {
  DW_RETURN_IF_ERROR(crew_.Find(request.worker()).status());
  UpdateRoster();  // Or the next heartbeat could take back what this answer gives.
  v1::FindWorkersResponse response;
  for (const Member& member : crew_.members()) {
    if (member.status().role() == request.role() && member.status().dream() == request.dream())
      response.add_addresses(member.status().address());
  }
  return response;
}

absl::StatusOr<v1::RendezvousResponse> Experiment::Rendezvous(
    const v1::RendezvousRequest& request) {
  DW_ASSIGN_OR_RETURN(const Member* member, crew_.Find(request.worker()));
  const std::string key = absl::StrCat(telemetry::GroupName(member->status().dream()), "/",
                                       member->stored.generation(), "/", request.key());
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
