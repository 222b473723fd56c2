#include "services/coordinator/coordinator.h"

#include <spdlog/spdlog.h>

#include "common/base/text.h"
#include "common/bridge/environments.h"
#include "common/config/experiment.h"
#include "common/config/validation.h"
#include "common/telemetry/summary.h"

namespace dreamweir::coordinator {

Coordinator::Coordinator(Host& host, Path directory)
    : host_(host), directory_(std::move(directory)) {
  if (host_.serves_one_run) return;
  for (const Path& path : ListDirectory(directory_)) {
    absl::StatusOr<v1::ExperimentStatus> status = telemetry::ReadSummary(RunDirectory(path));
    if (!status.ok()) {
      spdlog::warn("passing over {}: {}", path.string(), status.status().message());
      continue;
    }
    status->set_id(path.filename().string());
    ended_[status->id()] = *status;
  }
}

void Coordinator::Open(const std::string& address) {
  const absl::MutexLock lock(mutex_);
  host_.address = address;
  open_ = true;
}

void Coordinator::Run(const std::stop_token& stop) {
  while (Tick(stop.stop_requested())) SleepFor(absl::Milliseconds(50), {});
}

bool Coordinator::Tick(bool closing) {
  const absl::MutexLock lock(mutex_);
  open_ = !closing;
  std::erase_if(live_, [&](const auto& entry) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    const auto& [id, experiment] = entry;
    if (closing) experiment->Stop();
    experiment->Tick();
    const v1::ExperimentStatus status = experiment->status();
    if (telemetry::HasEnded(status)) ended_[id] = status;
    return telemetry::HasEnded(status);
  });
  return !closing || !live_.empty();
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Start(const std::string& id,
                                                        const v1::ExperimentSpec& spec,
                                                        const Spaces& spaces) {
  if (!open_) return absl::UnavailableError("it is starting or shutting down");
  if (!host_.by_hand) DW_RETURN_IF_ERROR(config::CheckRunsHere(spec));
  const RunDirectory run(host_.serves_one_run ? directory_ : directory_ / id);
  DW_ASSIGN_OR_RETURN(auto experiment, Experiment::Open(id, spec, spaces, run, host_));
  ended_.erase(id);
  return (live_[id] = std::move(experiment))->status();
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Submit(const v1::SubmitRequest& request) {
  if (request.has_spec() && !request.text().empty())
    return InvalidArgument("give a spec or a text, not both");
  Spaces spaces;
  const std::vector<std::string> overrides(request.overrides().begin(), request.overrides().end());
  DW_ASSIGN_OR_RETURN(
      const v1::ExperimentSpec spec,
      request.text().empty()
          ? config::ResolveExperiment(request.spec(), overrides, bridge::CheckWithEnv(spaces))
          : config::ParseExperiment(
                request.text(),
                request.file_name().empty() ? "the experiment" : request.file_name(), overrides,
                bridge::CheckWithEnv(spaces)));
  const absl::MutexLock lock(mutex_);
  if (host_.serves_one_run) return Start(spec.name(), spec, spaces);
  for (int number = 1;; ++number) {
    const std::string id = absl::StrCat(spec.name(), "-", number);
    if (!Find(id).ok() && !Exists(directory_ / id)) return Start(id, spec, spaces);
  }
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Resume(
    const std::string& id, const std::vector<std::string>& overrides) {
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status, Status(id));
  Spaces spaces;
  DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec spec,
                      config::LoadExperiment(RunDirectory(status.run_dir()).config(), overrides,
                                             bridge::CheckWithEnv(spaces)));
  const absl::MutexLock lock(mutex_);
  if (live_.contains(id))
    return absl::FailedPreconditionError(id + " has not ended; stop it first");
  return Start(id, spec, spaces);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Stop(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  if (live_.contains(id)) live_.at(id)->Stop();
  return Find(id);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Status(const std::string& id) const {
  const absl::MutexLock lock(mutex_);
  return Find(id);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Find(const std::string& id) const {
  if (live_.contains(id)) return live_.at(id)->status();
  if (ended_.contains(id)) return ended_.at(id);
  std::vector<std::string> ids;
  ids.reserve(live_.size() + ended_.size());
  for (const auto& [known, experiment] : live_) ids.push_back(known);
  for (const auto& [known, status] : ended_) ids.push_back(known);
  const std::string near = NearestWord(id, ids);
  return absl::NotFoundError(
      absl::StrCat("there is no experiment ", id, "; ",
                   near.empty() ? "see dreamweir list" : "did you mean " + near + "?"));
}

std::vector<v1::ExperimentStatus> Coordinator::List() const {
  const absl::MutexLock lock(mutex_);
  std::vector<v1::ExperimentStatus> all;
  all.reserve(live_.size() + ended_.size());
  for (const auto& [id, experiment] : live_) all.push_back(experiment->status());
  for (const auto& [id, status] : ended_) all.push_back(status);
  return all;
}

}  // namespace dreamweir::coordinator
