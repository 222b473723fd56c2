#include "services/coordinator/experiments/experiment.h"

#include <absl/strings/numbers.h>
#include <spdlog/details/log_msg_buffer.h>
#include <spdlog/sinks/callback_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "common/base/logging.h"
#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/checks/budget.h"
#include "common/config/checks/validation.h"
#include "common/config/chosen_settings.h"
#include "common/config/schema/parts.h"
#include "common/config/stored/stored_settings.h"
#include "common/data/space_proto.h"
#include "common/run/run_mirror.h"
#include "common/run/summary.h"
#include "services/coordinator/experiments/admission.h"
#include "services/coordinator/experiments/provenance.h"

namespace dreamweir::coordinator {
namespace {

constexpr int kMostWarnings = 200;
constexpr size_t kLongestWarning = 4000;
// The last evaluation may exceed stop.seconds by these seconds or this share, whichever is more.
constexpr double kLeastOvertime = 5, kOvertimeShare = 0.1;

// Returns a logger that leaves the writing to `target` on the queue's thread.
std::shared_ptr<spdlog::logger> LogThrough(WriteQueue& writes,
                                           const std::shared_ptr<spdlog::logger>& target) {
  const auto post = [&writes, target](const spdlog::details::log_msg& message) {
    writes.Post([target, copy = spdlog::details::log_msg_buffer(message)] {
      target->log(copy.time, {}, copy.level, copy.payload);
      return absl::OkStatus();
    });
  };
  return std::make_shared<spdlog::logger>(target->name(),
                                          std::make_shared<spdlog::sinks::callback_sink_mt>(post));
}

// summary.json has newer figures than the database.
v1::ExperimentStatus StatusToTakeOver(const v1::ExperimentStatus& stored, const RunDirectory& run) {
  absl::StatusOr<v1::ExperimentStatus> status = ReadSummary(run);
  if (!status.ok()) return stored;
  status->set_state(stored.state());
  status->set_stop_reason(stored.stop_reason());
  status->set_error(stored.error());
  status->set_updates(std::max(status->updates(), stored.updates()));
  status->set_restarts(stored.restarts());
  status->set_preemptions(stored.preemptions());
  if (stored.has_eval_return()) status->set_eval_return(stored.eval_return());
  if (stored.has_evaluated_updates()) status->set_evaluated_updates(stored.evaluated_updates());
  *status->mutable_warnings() = stored.warnings();
  return *std::move(status);
}

// The run's earlier coordinator is dead, since this one has its database. But NFS may keep a lost
// node's lock for longer than the workers wait.
absl::StatusOr<Descriptor> LockRun(const RunDirectory& run, bool takes_over_from_afar) {
  absl::StatusOr<Descriptor> lock =
      LockDirectory(run.root(), absl::Seconds(takes_over_from_afar ? 2 : 0));
  if (!takes_over_from_afar || !absl::IsFailedPrecondition(lock.status())) return lock;
  spdlog::warn("taking the run over: {}", WithRealPaths(lock.status().message()));
  DW_RETURN_IF_ERROR(RemoveAll(run.root() / ".lock"));
  return LockDirectory(run.root());
}

absl::Status KeepSpaces(const v1::Spaces& spaces, const RunDirectory& run) {
  DW_RETURN_IF_ERROR(CheckSpacesOfRun(spaces, run));
  DW_ASSIGN_OR_RETURN(const Spaces parsed, FromProto(spaces));
  return config::WriteStoredSpaces(run, parsed);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Experiment>> Experiment::Open(v1::StoredExperiment stored,
                                                             const CoordinatorContext& context) {
  const Path root = stored.status().run_dir();
  DW_RETURN_IF_ERROR(MakeDirectories(root));
  DW_ASSIGN_OR_RETURN(PinnedDirectory directory, PinnedDirectory::Open(root));
  const RunDirectory run(directory.path());
  DW_ASSIGN_OR_RETURN(Descriptor lock, LockRun(run, stored.has_run() && context.check));
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus status, stored.has_run()
                                                       ? StatusToTakeOver(stored.status(), run)
                                                       : Admit(stored, run, context.is_local));
  status.set_starts(status.starts() + (stored.has_run() ? 0 : 1));
  status.set_revision(kRevision);
  const std::string learner = stored.has_run() ? status.hardware().learner() : "";
  *status.mutable_hardware() = DescribeHardware();
  status.mutable_hardware()->set_learner(learner);
  status.set_id(stored.status().id());
  status.set_owner(stored.status().owner());
  status.set_url(stored.status().url());
  if (status.request_id().empty()) status.set_request_id(stored.status().request_id());
  config::DescribeSettings(stored.spec(), status);
  status.set_run_dir(root.string());
  *stored.mutable_status() = std::move(status);
  stored.clear_ticket();
  std::unique_ptr<Experiment> experiment(
      new Experiment(std::move(stored), std::move(directory), std::move(lock), context));
  DW_RETURN_IF_ERROR(experiment->Begin());
  return experiment;
}

Experiment::Experiment(v1::StoredExperiment stored, PinnedDirectory directory, Descriptor lock,
                       const CoordinatorContext& context)
    : stored_(std::move(stored)),
      directory_(std::make_shared<PinnedDirectory>(std::move(directory))),
      lock_(std::move(lock)),
      context_(context),
      blocking_log_(spdlog::default_logger()->clone(status_.id())),
      log_(LogThrough(log_writes_, blocking_log_)),
      stats_(spec_, run_, status_, metric_writes_),
      supervisor_(spec_, stored_.run(), context.make_launcher(stored_, run_), *log_) {}

absl::Status Experiment::Begin() {
  const bool takes_over = stored_.has_run();
  const bool goal_stands = status_.stop_reason() == "eval_return" &&
                           spec_.stop().has_eval_return() &&
                           status_.eval_return() >= spec_.stop().eval_return();
  if (takes_over) {
    stats_.Restore(stored_.run().evaluated_updates(), stored_.run().goal_met());
  } else {
    status_.set_state(v1::STATE_PENDING);
    status_.clear_stop_reason();
    status_.clear_error();
    if (goal_stands) End("eval_return");
  }
  UpdateRoster();

  DW_RETURN_IF_ERROR(run_.Create());
  // The address goes first, or a reader of the summary would think that the coordinator has died.
  DW_RETURN_IF_ERROR(
      WriteCoordinatorAddress(run_, {context_.address, status_.id(), context_.secure}));
  DW_RETURN_IF_ERROR(WriteSummaryAndCopy(run_, status_));
  DW_RETURN_IF_ERROR(config::WriteStoredSettings(run_, spec_));
  stats_.LogSettings(spec_);
  if (stored_.has_spaces()) DW_RETURN_IF_ERROR(KeepSpaces(stored_.spaces(), run_));
  if (!context_.serves_one_run)
    DW_RETURN_IF_ERROR(AlsoLogTo(run_.log("coordinator"), *blocking_log_));
  log_->info("start {}, in {}", status_.starts(), status_.run_dir());
  if (takes_over) Warn("the coordinator was restarted, and has taken the workers over");
  if (!takes_over && !goal_stands) WarnOfLimits();
  if (const std::optional<std::string> warning = supervisor_.launcher().Warning()) Warn(*warning);
  if (status_.url().empty()) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(storage::Mirror mirror, MirrorOf(run_, status_.url()));
  uploads_.emplace(std::move(mirror));
  return absl::OkStatus();
}

void Experiment::TakeSpaces(const v1::Spaces& spaces) {
  *stored_.mutable_spaces() = spaces;
  changed_ = true;
  spaces_writes_.Post([run = run_, spaces] { return KeepSpaces(spaces, run); });
}

void Experiment::WarnOfLimits() {
  if (spec_.actors().count() == 0 && !spec_.stop().has_updates() && !spec_.stop().has_seconds() &&
      !spec_.stop().has_dream_steps())
    Warn("without actors no steps are collected, and neither stop.updates nor stop.seconds is set");
  if (const auto warning =
          config::DescribeShortBudget(spec_, status_.env_steps(), status_.updates()))
    Warn(*warning);
  for (const char* format : {"safetensors", "onnx"}) {
    if (!Exists(run_.exported_policy(format))) continue;
    Warn(absl::StrCat("policy.", format,
                      " keeps the weights that it was exported with; export again afterwards"));
  }
}

void Experiment::WarnOfAnnealing() {
  std::erase_if(annealing_ends_, [&](const config::AnnealingEnd& annealing_end) {
    if (status_.updates() <= annealing_end.updates + 1) return false;
    Warn(absl::StrCat("the learning rate has been 0 since update ", annealing_end.updates,
                      "; raise or unset ", annealing_end.key, " to learn on"));
    return true;
  });
}

void Experiment::Tick() {
  FollowDirectory();
  WatchWrites();
  WatchUploads();
  if (ending_) return Close();
  stats_.Advance(SteadyNow(), /*is_queued=*/supervisor_.IsQueued());
  if (directive_ != v1::DIRECTIVE_EXIT) CheckStopConditions();
  status_.set_restarts(earlier_restarts_ + supervisor_.restarts());
  status_.set_preemptions(earlier_preemptions_ + supervisor_.preemptions());
  changed_ |= supervisor_.launches() != stored_.run().launches();
  UpdateRoster();
  if (directive_ == v1::DIRECTIVE_EXIT && supervisor_.ShutDown()) return Finalize();
  if (state_writes_.idle() && summary_.Due())
    state_writes_.Post([run = run_, status = status_] { return WriteSummary(run, status); });
}

void Experiment::FollowDirectory() {
  const std::optional<Path> location = directory_->Location();
  if (!location)
    return FailUnlessOk(
        absl::AbortedError(status_.run_dir() + " was deleted while the run was live"));
  if (*location == status_.run_dir()) return;
  Warn(absl::StrCat("the run's directory has been moved to ", location->string()));
  status_.set_run_dir(location->string());
  changed_ = true;
}

void Experiment::WatchWrites() {
  FailUnlessOk(spaces_writes_.TakeFailure());
  for (WriteQueue* writes : {&state_writes_, &metric_writes_, &log_writes_}) {
    absl::Status trouble = writes->TakeFailure();
    trouble.Update(writes->CheckMoving(timeout_));
    if (trouble.ok()) continue;
    if (ending_ && writes == &state_writes_) FailUnlessOk(trouble);
    if (std::ranges::count(status_.warnings(), trouble.message()) == 0 &&
        status_.warnings_size() < kMostWarnings)
      Warn(std::string(trouble.message()));
  }
}

void Experiment::WatchUploads() {
  const absl::Status failure = uploads_ ? uploads_->TakeFailure() : absl::OkStatus();
  if (failure.ok()) return;
  if (absl::IsAborted(failure)) return FailUnlessOk(failure);
  status_.set_failed_uploads(status_.failed_uploads() + 1);
  if (SteadyNow() - warned_of_uploads_ < absl::Minutes(10)) return;
  warned_of_uploads_ = SteadyNow();
  Warn(DescribeUploadFailure(failure));
}

void Experiment::UpdateRoster() {
  roster_.set_actors(spec_.actors().count());
  roster_.set_dream_actors(spec_.dream().actors().count());
  roster_.set_evaluated_updates(
      spec_.deterministic() && !stats_.goal_met() ? stats_.evaluated_updates() : -1);
  uint64_t version =
      DeriveSeed(roster_.actors(), roster_.dream_actors(), roster_.evaluated_updates());
  for (const WorkerSlot& slot : supervisor_.slots()) {
    if (!slot.leads() && slot.status().role() != v1::ROLE_REPLAY) continue;
    (*roster_.mutable_addresses())[slot.name()] = slot.status().address();
    version = DeriveSeed(version, slot.status().address(), ";");
  }
  roster_.set_version(version | 1);
}

const WorkerSlot& Experiment::lead_learner() const {
  return *std::ranges::find_if(supervisor_.slots(), &WorkerSlot::leads);
}

void Experiment::CheckStopConditions() {
  FailUnlessOk(supervisor_.Supervise());
  FailUnlessOk(stall_.Look(status_, supervisor_.slots(), SteadyNow()));
  if (supervisor_.IsQueued()) status_.set_state(v1::STATE_PENDING);
  if (lead_learner().stored.started()) status_.set_state(v1::STATE_RUNNING);
  if (stats_.goal_met()) return End("eval_return");
  if (status_.stop_reason().empty()) {
    if (spec_.stop().has_seconds() && status_.wall_seconds() >= spec_.stop().seconds()) {
      status_.set_stop_reason("seconds");
      SetDirective(v1::DIRECTIVE_FINISH);
    }
  } else if (lead_learner().stored.finished()) {
    if (stats_.evaluated() || !config::HasEvaluator(spec_)) return SetDirective(v1::DIRECTIVE_EXIT);
    BoundLastEvaluation();
  }
}

void Experiment::BoundLastEvaluation() {
  if (!spec_.stop().has_seconds()) return;
  if (!finished_at_) finished_at_ = status_.wall_seconds();
  const double limit = spec_.stop().seconds();
  const double overtime = std::max(kLeastOvertime, kOvertimeShare * limit);
  if (status_.wall_seconds() < std::max(limit, *finished_at_) + overtime) return;
  Warn(absl::StrCat("the last evaluation was cut short by stop.seconds",
                    status_.has_eval_return() ? ", so eval_return is of earlier weights" : ""));
  SetDirective(v1::DIRECTIVE_EXIT);
}

void Experiment::SetDirective(v1::Directive directive) {
  changed_ |= directive > directive_;
  directive_ = std::max(directive_, directive);
}

void Experiment::End(const std::string& reason) {
  if (status_.stop_reason().empty()) status_.set_stop_reason(reason);
  SetDirective(v1::DIRECTIVE_EXIT);
}

void Experiment::Stop() {
  if (directive_ == v1::DIRECTIVE_EXIT) return;
  // This applies even after a limit was reached, since it cuts the last evaluation short.
  status_.set_stop_reason("requested");
  SetDirective(v1::DIRECTIVE_EXIT);
}

absl::StatusOr<v1::ExperimentSpec> Experiment::Scaled(const v1::ScaleRequest& request) const {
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
  return spec;
}

void Experiment::Resize(const v1::ExperimentSpec& spec) {
  state_writes_.Post([run = run_, spec] { return config::WriteStoredSettings(run, spec); });
  log_->info("scaling to {} actors and {} dream actors", spec.actors().count(),
             spec.dream().actors().count());
  supervisor_.Resize(spec_ = spec);
  changed_ = true;
}

void Experiment::Warn(const std::string& text) {
  const std::string warning = Abridge(text, kLongestWarning);
  log_->warn("{}", warning);
  if (status_.warnings_size() < kMostWarnings &&
      std::ranges::count(status_.warnings(), warning) == 0)
    status_.add_warnings(warning);
}

void Experiment::FailUnlessOk(const absl::Status& status) {
  if (status.ok() || !status_.error().empty()) return;
  log_->error("{}", status.message());
  status_.set_error(WithRealPaths(status.message()));
  SetDirective(v1::DIRECTIVE_EXIT);
}

void Experiment::Finalize() {
  for (const WorkerSlot& slot : supervisor_.slots()) {
    if (slot.error.starts_with(kUploadError))
      FailUnlessOk(absl::AbortedError(supervisor_.DescribeExit(slot)));
    if (!slot.stored.started() || !slot.present() || (slot.stored.finished() && slot.error.empty()))
      continue;
    FailUnlessOk(absl::AbortedError(
        absl::StrCat(slot.stored.finished() ? "" : "the last checkpoint was not written: ",
                     supervisor_.DescribeExit(slot))));
  }
  stats_.Finish();
  if (stats_.goal_met()) status_.set_stop_reason("eval_return");
  ending_ = !status_.error().empty()               ? v1::STATE_FAILED
            : status_.stop_reason() == "requested" ? v1::STATE_STOPPED
                                                   : v1::STATE_SUCCEEDED;
  status_.clear_env_steps_per_second();
  status_.clear_updates_per_second();
  status_.clear_progress();
  status_.clear_seconds_left();
  log_->info("{} at {} steps and {} updates", StateName(*ending_), status_.env_steps(),
             status_.updates());
  v1::ExperimentStatus last = status_;
  last.set_state(*ending_);
  state_writes_.Post([run = run_, last] {
    const absl::Status written = WriteSummaryAndCopy(run, last);
    // This works on a full disk too, and tells the next coordinator that the run has ended.
    unlink(run.coordinator().c_str());
    return written;
  });
}

void Experiment::Close() {
  for (const WriteQueue* writes :
       {&state_writes_, &spaces_writes_, &metric_writes_, &log_writes_}) {
    if (!writes->idle() && writes->CheckMoving(timeout_).ok()) return;
  }
  WatchWrites();
  if (uploads_) {
    const std::optional<absl::Status> uploaded = uploads_->Finish(kStalledTimeouts * timeout_);
    if (!uploaded) return;
    FailUnlessOk(Annotate(*uploaded, "some files are only in " + status_.run_dir() +
                                         ", until a resume uploads them"));
  }
  status_.set_state(status_.error().empty() ? ending_.value() : v1::STATE_FAILED);
  if (!status_.error().empty()) status_.set_failure_time(absl::ToUnixSeconds(absl::Now()));
  lock_ = Descriptor();
  changed_ = true;
}

v1::ExperimentStatus Experiment::status() const {
  v1::ExperimentStatus status = status_;
  if (HasEnded(status)) return status;
  v1::WorkerStatus& self = *status.add_workers();
  self.set_role(v1::ROLE_COORDINATOR);
  self.set_pid(getpid());
  self.set_address(context_.address);
  self.set_metrics_address(context_.metrics_address);
  for (const WorkerSlot& slot : supervisor_.slots()) {
    if (slot.present() || !supervisor_.is_local()) *status.add_workers() = slot.status();
  }
  return status;
}

std::optional<v1::StoredExperiment> Experiment::TakeChange() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  stored_.clear_run();
  if (HasEnded(status_)) return stored_;
  v1::StoredRun& run = *stored_.mutable_run();
  for (const WorkerSlot& slot : supervisor_.slots()) *run.add_workers() = slot.stored;
  run.set_launches(supervisor_.launches());
  run.set_directive(directive_);
  run.set_evaluated_updates(stats_.evaluated_updates());
  run.set_goal_met(stats_.goal_met());
  return stored_;
}

absl::StatusOr<v1::RegisterResponse> Experiment::Register(const v1::RegisterRequest& request) {
  if (request.has_start() && request.start() != status_.starts()) {
    return absl::FailedPreconditionError(absl::StrCat("this worker is for start ", request.start(),
                                                      " of ", status_.id(), ", which is at start ",
                                                      status_.starts()));
  }
  DW_ASSIGN_OR_RETURN(const WorkerSlot* slot, supervisor_.Admit(request));
  changed_ = true;
  FollowDirectory();
  v1::RegisterResponse response;
  *response.mutable_spec() = spec_;
  if (stored_.has_spaces()) *response.mutable_spaces() = stored_.spaces();
  if (stored_.has_encoder()) *response.mutable_encoder() = stored_.encoder();
  response.set_run_dir(status_.run_dir());
  if (context_.storage.is_separate()) response.set_url(status_.url());
  response.set_first_gpu(stored_.first_gpu());
  response.set_by_hand(!supervisor_.is_local());
  response.set_generation(status_.starts());
  response.set_restarts(slot->stored.launch());
  response.set_replaces(slot->stored.generation() > 0);
  return response;
}

absl::StatusOr<v1::HeartbeatResponse> Experiment::Heartbeat(const v1::HeartbeatRequest& request) {
  v1::HeartbeatResponse response;
  const absl::StatusOr<WorkerSlot*> slot = supervisor_.Find(request.worker());
  if (!slot.ok()) {
    response.set_directive(v1::DIRECTIVE_LEAVE);
    return response;
  }
  changed_ |= (*slot)->OnHeartbeat(request, SteadyNow());
  OnReport(**slot, request.report());
  response.set_directive(directive_);
  if (request.roster_version() != roster_.version()) *response.mutable_roster() = roster_;
  return response;
}

void Experiment::OnReport(const WorkerSlot& slot, const v1::Report& report) {
  if (report.progress().has_updates() && report.progress().updates() < status_.updates()) {
    Warn(absl::StrCat("the run had made ", status_.updates(), " updates, but goes on from ",
                      report.progress().updates(), ", its newest whole checkpoint"));
    if (!stats_.goal_met()) status_.clear_eval_return();
  }
  for (const std::string& warning : report.warnings()) Warn(slot.name() + ": " + warning);
  if (report.has_spaces() && !stored_.has_spaces()) TakeSpaces(report.spaces());
  if (report.upload_failed()) status_.set_failed_uploads(status_.failed_uploads() + 1);
  stats_.Add(report);
  changed_ |= !report.evaluations().empty();
  if (&slot != &lead_learner()) return;
  WarnOfAnnealing();
  if (!report.device().empty()) status_.mutable_hardware()->set_learner(report.device());
  // A stop that this coordinator did not request was a signal from outside, which the
  // WorkerSupervisor will notice.
  if (status_.stop_reason().empty() && report.finished() != "requested")
    status_.set_stop_reason(report.finished());
}

absl::StatusOr<v1::FindWorkersResponse> Experiment::FindWorkers(
    const v1::FindWorkersRequest& request) {
  DW_RETURN_IF_ERROR(supervisor_.Find(request.worker()).status());
  UpdateRoster();  // Or the next heartbeat could take back what this answer gives.
  v1::FindWorkersResponse response;
  for (const WorkerSlot& slot : supervisor_.slots()) {
    if (slot.status().role() == request.role() && slot.status().dream() == request.dream())
      response.add_addresses(slot.status().address());
  }
  return response;
}

absl::StatusOr<v1::RendezvousResponse> Experiment::Rendezvous(
    const v1::RendezvousRequest& request) {
  DW_ASSIGN_OR_RETURN(const WorkerSlot* slot, supervisor_.Find(request.worker()));
  const std::string key = absl::StrCat(GroupName(slot->status().dream()), "/",
                                       slot->stored.generation(), "/", request.key());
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
