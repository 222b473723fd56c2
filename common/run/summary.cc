#include "common/run/summary.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <google/protobuf/util/json_util.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/run/checkpoints.h"

namespace dreamweir {
namespace {

constexpr int kSummaryVersion = 1;

template <typename T>
Json NullUnless(bool present, const T& value) {
  return present ? Json(value) : Json();
}

Json NullIfEmpty(const std::string& text) { return NullUnless(!text.empty(), text); }

// Returns the fields that still have meaning after the run's processes have ended.
Json Lasting(const v1::ExperimentStatus& status) {
  Json json = {{"id", status.id()},
               {"name", status.name()},
               {"state", StateName(status.state())},
               {"env_steps", status.env_steps()},
               {"env_frames", status.env_frames()},
               {"dream_steps", status.dream_steps()},
               {"updates", status.updates()},
               {"model_updates", status.model_updates()},
               {"eval_return", NullUnless(status.has_eval_return(), status.eval_return())},
               {"train_return", NullUnless(status.has_train_return(), status.train_return())},
               {"wall_seconds", status.wall_seconds()},
               {"starts", status.starts()},
               {"restarts", status.restarts()},
               {"stop_reason", NullIfEmpty(status.stop_reason())},
               {"error", NullIfEmpty(status.error())},
               {"revision", status.revision()},
               {"hardware",
                {{"cpu", status.hardware().cpu()},
                 {"cores", status.hardware().cores()},
                 {"memory_bytes", status.hardware().memory_bytes()},
                 {"learner", NullIfEmpty(status.hardware().learner())}}}};
  if (status.has_seed()) {
    json["seed"] = status.seed();
    json["settings"] =
        std::map<std::string, std::string>(status.settings().begin(), status.settings().end());
  }
  if (!status.owner().empty()) json["owner"] = status.owner();
  if (status.preemptions() > 0) json["preemptions"] = status.preemptions();
  if (status.eval_info().has_success_rate())
    json["eval_success_rate"] = status.eval_info().success_rate();
  if (status.train_info().has_success_rate())
    json["train_success_rate"] = status.train_info().success_rate();
  return json;
}

absl::StatusOr<v1::ExperimentStatus> ParseSummary(Json json) {
  if (const int version = json.at("format_version"); version > kSummaryVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("a later release of Dreamweir wrote it (format ", version, ")"));
  }
  json["state"] = "STATE_" + absl::AsciiStrToUpper(json.at("state").get<std::string>());
  for (const std::string source : {"eval", "train"}) {
    if (const Json rate = json.value(source + "_success_rate", Json()); rate.is_number())
      json[source + "_info"] = {{"success_rate", rate}};
  }
  v1::ExperimentStatus status;
  DW_RETURN_IF_ERROR(google::protobuf::util::JsonStringToMessage(json.dump(), &status,
                                                                 {.ignore_unknown_fields = true}));
  return status;
}

absl::StatusOr<v1::ExperimentStatus> ReadSummaryFile(const Path& file) {
  constexpr int64_t kLargest = 1 << 20;
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, 0, kLargest));
  return Annotate(CatchExceptions([&] { return ParseSummary(Json::parse(text)); }),
                  absl::StrCat("cannot read ", file.string(), " as a run's summary"));
}

// Recovers the status from the backup, which dates from the run's last start or end. Without a
// backup, the newest checkpoint tells how far the run came.
absl::StatusOr<v1::ExperimentStatus> Reconstruct(const RunDirectory& run,
                                                 const absl::Status& damage) {
  absl::StatusOr<v1::ExperimentStatus> status = ReadSummaryFile(run.backup().summary());
  if (!status.ok()) {
    const auto newest = ReadNewestCheckpoint(run.checkpoints().empty() ? run.dream() : run);
    if (!newest.ok() || !*newest) {
      return absl::IsNotFound(damage) ? damage : absl::FailedPreconditionError(damage.message());
    }
    status.emplace();
    status->set_state(v1::STATE_STOPPED);
    status->set_starts(1);
    status->set_updates((*newest)->updates);
    status->set_env_steps((*newest)->env_steps);
    status->set_dream_steps((*newest)->dream_steps);
  }
  spdlog::warn("going by the run's other files, since: {}", damage.message());
  return status;
}

}  // namespace

std::string StateName(v1::State state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::State_Name(state), "STATE_"));
}

std::string RoleName(v1::Role role) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Role_Name(role), "ROLE_"));
}

std::string WorkerName(v1::Role role, int index, bool dream) {
  return absl::StrCat(dream ? "dream-" : "", RoleName(role), "-", index);
}

bool HasEnded(const v1::ExperimentStatus& status) {
  return status.state() != v1::STATE_PENDING && status.state() != v1::STATE_RUNNING;
}

Json StatusToJson(const v1::ExperimentStatus& status) {
  Json json = Lasting(status);
  json["run_dir"] = status.run_dir();
  json["url"] = NullIfEmpty(status.url());
  json["owner"] = NullIfEmpty(status.owner());
  json["preemptions"] = status.preemptions();
  json["env_steps_per_second"] = status.env_steps_per_second();
  json["updates_per_second"] = status.updates_per_second();
  json["progress"] = NullUnless(status.has_progress(), status.progress());
  json["seconds_left"] = NullUnless(status.has_seconds_left(), status.seconds_left());
  json["queue_position"] = NullUnless(status.queue_position() > 0, status.queue_position());
  json["warnings"] = std::vector(status.warnings().begin(), status.warnings().end());
  json["workers"] = Json::array();
  for (const v1::WorkerStatus& worker : status.workers()) {
    json["workers"].push_back({{"role", RoleName(worker.role())},
                               {"index", worker.index()},
                               {"group", GroupName(worker.dream())},
                               {"pid", NullUnless(worker.pid() != 0, worker.pid())},
                               {"address", NullIfEmpty(worker.address())},
                               {"metrics_address", NullIfEmpty(worker.metrics_address())},
                               {"waiting_for", NullIfEmpty(worker.waiting_for())},
                               {"device", NullIfEmpty(worker.device())},
                               {"restarts", worker.restarts()},
                               {"restart_cause", NullIfEmpty(worker.restart_cause())}});
  }
  return json;
}

std::string FormatJson(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

absl::Status WriteSummary(const RunDirectory& run, const v1::ExperimentStatus& status) {
  Json json = Lasting(status);
  if (status.has_evaluated_updates()) json["evaluated_updates"] = status.evaluated_updates();
  if (!status.request_id().empty()) json["request_id"] = status.request_id();
  json["format_version"] = kSummaryVersion;
  return WriteFileAtomically(run.summary(), FormatJson(json));
}

absl::Status WriteSummaryAndCopy(const RunDirectory& run, const v1::ExperimentStatus& status) {
  DW_RETURN_IF_ERROR(WriteSummary(run, status));
  return WriteSummary(run.backup(), status);
}

absl::StatusOr<v1::ExperimentStatus> ReadSummary(const RunDirectory& run) {
  absl::StatusOr<v1::ExperimentStatus> status = ReadSummaryFile(run.summary());
  if (!status.ok() && !absl::IsFailedPrecondition(status.status()) &&
      !absl::IsPermissionDenied(status.status()))
    status = Reconstruct(run, status.status());
  DW_RETURN_IF_ERROR(status.status());
  status->set_run_dir(run.root().string());
  if (!HasEnded(*status)) {
    status->set_state(v1::STATE_FAILED);
    status->set_error("its coordinator died; resume it to go on from the newest checkpoint");
  }
  return status;
}

absl::Status WriteCoordinatorAddress(const RunDirectory& run,
                                     const CoordinatorAddress& coordinator) {
  return WriteFileAtomically(run.coordinator(), FormatJson({{"address", coordinator.address},
                                                            {"experiment", coordinator.experiment},
                                                            {"secure", coordinator.secure}}));
}

absl::StatusOr<CoordinatorAddress> ReadCoordinatorAddress(const RunDirectory& run) {
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(run.coordinator()));
  return CatchExceptions([&]() -> absl::StatusOr<CoordinatorAddress> {
    const Json json = Json::parse(text);
    return CoordinatorAddress{json.at("address"), json.at("experiment"),
                              json.value("secure", false)};
  });
}

}  // namespace dreamweir
