#include "services/coordinator/coordinator.h"

#include <spdlog/spdlog.h>

#include "common/base/checksum.h"
#include "common/base/seeds.h"
#include "common/base/text.h"
#include "common/bridge/environments.h"
#include "common/config/writer.h"
#include "common/data/space_proto.h"
#include "common/telemetry/summary.h"
#include "services/coordinator/admission.h"

namespace dreamweir::coordinator {
namespace {

// A run directory gets this name before it is deleted, so that no half of one is ever a run.
constexpr std::string_view kTrash = ".deleted-";

absl::Status RemoveAll(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return absl::ErrnoToStatus(error.value(), "cannot delete " + path.string());
}

}  // namespace

absl::Status Coordinator::Open() {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(std::vector<v1::StoredExperiment> experiments, store_.Load());
  for (v1::StoredExperiment& stored : experiments) {
    const std::string id = stored.status().id();
    stored.mutable_status()->set_run_dir(options_.directory / id);
    Entry& entry = entries_[id] = {std::move(stored)};
    if (entry.stored.ticket() != 0) waiting_[entry.stored.ticket()] = id;
    if (entry.stored.has_run()) Start(entry);
  }
  // Runs that were copied here, or whose database is lost.
  for (const Path& path :
       host_.serves_one_run ? std::vector<Path>() : ListDirectory(options_.directory)) {
    const std::string id = path.filename().string();
    if (id.starts_with(kTrash)) RemoveAll(path).IgnoreError();
    if (id.starts_with('.') || entries_.contains(id)) continue;
    if (absl::StatusOr<v1::ExperimentStatus> status = telemetry::ReadSummary(RunDirectory(path));
        status.ok()) {
      status->set_id(id);
      *entries_[id].stored.mutable_status() = *std::move(status);
    } else {
      spdlog::warn("passing over {}: {}", path.string(), status.status().message());
    }
  }
  loaded_ = true;
  return absl::OkStatus();
}

void Coordinator::Run(const std::stop_token& stop) {
  while (Tick(stop.stop_requested())) SleepFor(absl::Milliseconds(50), {});
}

bool Coordinator::Tick(bool closing) {
  const absl::MutexLock lock(mutex_);
  closing_ = closing;
  if (closing && options_.hands_over) return false;
  for (const std::string& id : std::set(running_)) {
    Entry& entry = entries_.at(id);
    if (closing) entry.live->Stop();
    entry.live->Tick();
    Keep(entry);
    if (!telemetry::HasEnded(entry.stored.status())) continue;
    entry.live.reset();
    running_.erase(id);
  }
  while (!closing && !waiting_.empty() && HasRoom())
    Start(entries_.at(waiting_.extract(waiting_.begin()).mapped()));
  return !closing || !running_.empty();
}

bool Coordinator::HasRoom() const {
  return options_.most_running == 0 || std::ssize(running_) < options_.most_running;
}

void Coordinator::Save(const Entry& entry) const {
  // The run goes on: its directory has all that a resume needs.
  if (const absl::Status saved = store_.Save(entry.stored); !saved.ok())
    spdlog::error("{}", saved.message());
}

void Coordinator::Keep(Entry& entry) {
  if (std::optional<v1::StoredExperiment> changed = entry.live->TakeChange()) {
    entry.stored = *std::move(changed);
    Save(entry);
  }
}

void Coordinator::Start(Entry& entry) {
  v1::ExperimentStatus& status = *entry.stored.mutable_status();
  auto opened = Experiment::Open(entry.stored, host_);
  if (opened.ok()) {
    entry.live = *std::move(opened);
    running_.insert(status.id());
    return Keep(entry);
  }
  spdlog::error("{}: {}", status.id(), opened.status().message());
  status.set_state(v1::STATE_FAILED);
  status.set_error(opened.status().message());
  entry.stored.clear_ticket();
  entry.stored.clear_run();
  Save(entry);
}

absl::StatusOr<v1::StoredExperiment> Coordinator::Prepare(
    absl::FunctionRef<absl::StatusOr<v1::ExperimentSpec>(const config::ExtraCheck&)> resolve)
    const {
  v1::StoredExperiment stored;
  DW_ASSIGN_OR_RETURN(*stored.mutable_spec(), resolve([&](const v1::ExperimentSpec& spec) {
    if (host_.check) DW_RETURN_IF_ERROR(host_.check(spec));
    // Another image has packages and volumes that this process has not.
    if (host_.check && spec.has_cluster() && !bridge::IsBuiltIn(spec.env()))
      return absl::OkStatus();
    Spaces spaces;
    DW_RETURN_IF_ERROR(bridge::CheckWithEnv(spaces)(spec));
    *stored.mutable_spaces() = ToProto(spaces);
    return absl::OkStatus();
  }));
  return stored;
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Enter(v1::StoredExperiment stored) {
  if (!loaded_ || closing_) return absl::UnavailableError("it is starting or shutting down");
  v1::ExperimentStatus& status = *stored.mutable_status();
  const std::string id = status.id();
  status.set_run_dir(host_.serves_one_run ? options_.directory : options_.directory / id);
  status.set_name(stored.spec().name());
  status.set_state(v1::STATE_PENDING);
  status.clear_stop_reason();
  status.clear_error();
  if (waiting_.empty() && HasRoom()) {
    DW_ASSIGN_OR_RETURN(auto live, Experiment::Open(std::move(stored), host_));
    v1::StoredExperiment first = live->TakeChange().value();
    DW_RETURN_IF_ERROR(store_.Save(first));
    running_.insert(id);
    return StatusOf(entries_[id] = {std::move(first), std::move(live)});
  }
  DW_RETURN_IF_ERROR(Admit(stored, host_.is_local).status());
  stored.set_ticket(waiting_.empty() ? 1 : waiting_.rbegin()->first + 1);
  DW_RETURN_IF_ERROR(store_.Save(stored));
  waiting_[stored.ticket()] = id;
  return StatusOf(entries_[id] = {std::move(stored)});
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Submit(const v1::SubmitRequest& request) {
  if (request.has_spec() && !request.text().empty())
    return InvalidArgument("give a spec or a text, not both");
  const std::vector<std::string> overrides(request.overrides().begin(), request.overrides().end());
  DW_ASSIGN_OR_RETURN(v1::StoredExperiment stored, Prepare([&](const config::ExtraCheck& check) {
                        if (request.text().empty())
                          return config::ResolveExperiment(request.spec(), overrides, check);
                        return config::ParseExperiment(
                            request.text(),
                            request.file_name().empty() ? "the experiment" : request.file_name(),
                            overrides, check);
                      }));
  stored.set_request_id(request.request_id());
  stored.set_checksum(Checksum(config::ToYaml(stored.spec())));

  const absl::MutexLock lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (request.request_id().empty() || entry.stored.request_id() != request.request_id()) continue;
    if (entry.stored.checksum() == stored.checksum()) return StatusOf(entry);
    return InvalidArgument("that request id made ", id, ", which has other settings");
  }
  std::string id = stored.spec().name();
  for (bool taken = !host_.serves_one_run; taken;
       taken = entries_.contains(id) || Exists(options_.directory / id)) {
    DW_ASSIGN_OR_RETURN(const int64_t number, store_.NextNumber(stored.spec().name()));
    id = absl::StrCat(stored.spec().name(), "-", number);
  }
  stored.mutable_status()->set_id(id);
  return Enter(std::move(stored));
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Resume(
    const std::string& id, const std::vector<std::string>& overrides) {
  const auto ended = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS -> absl::StatusOr<v1::StoredExperiment> {
    DW_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
    if (telemetry::HasEnded(entry->stored.status())) return entry->stored;
    return absl::FailedPreconditionError(id + " has not ended; stop it first");
  };
  DW_ASSIGN_OR_RETURN(const v1::StoredExperiment before, [&] {
    const absl::MutexLock lock(mutex_);
    return ended();
  }());
  const Path file = RunDirectory(before.status().run_dir()).config();
  DW_ASSIGN_OR_RETURN(v1::StoredExperiment stored, Prepare([&](const config::ExtraCheck& check) {
                        return Exists(file)
                                   ? config::LoadExperiment(file, overrides, check)
                                   : config::ResolveExperiment(before.spec(), overrides, check);
                      }));
  *stored.mutable_status() = before.status();
  stored.set_request_id(before.request_id());
  stored.set_checksum(before.checksum());
  const absl::MutexLock lock(mutex_);
  DW_RETURN_IF_ERROR(ended().status());
  return Enter(std::move(stored));
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Stop(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(Entry* const entry, Find(id));
  if (entry->live != nullptr) {
    entry->live->Stop();
    Keep(*entry);
  } else if (waiting_.erase(entry->stored.ticket()) > 0) {
    entry->stored.clear_ticket();
    entry->stored.mutable_status()->set_state(v1::STATE_STOPPED);
    entry->stored.mutable_status()->set_stop_reason("requested");
    Save(*entry);
  }
  return StatusOf(*entry);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Scale(const v1::ScaleRequest& request) {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(Entry* const entry, Find(request.id()));
  if (entry->live == nullptr)
    return absl::FailedPreconditionError(request.id() + " is not running");
  DW_RETURN_IF_ERROR(entry->live->Scale(request));
  Keep(*entry);
  return StatusOf(*entry);
}

absl::Status Coordinator::Delete(const std::string& id) {
  const Path trash = options_.directory / absl::StrCat(kTrash, UniqueId());
  {
    const absl::MutexLock lock(mutex_);
    DW_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
    const Path run = entry->stored.status().run_dir();
    if (entry->live != nullptr || host_.serves_one_run || IsLocked(run))
      return absl::FailedPreconditionError(id + " is running; stop it first");
    if (Exists(run) && rename(run.c_str(), trash.c_str()) != 0) return LastError("delete", run);
    DW_RETURN_IF_ERROR(store_.Remove(id));
    waiting_.erase(entry->stored.ticket());
    entries_.erase(id);
  }
  return RemoveAll(trash);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Status(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
  return StatusOf(*entry);
}

v1::ExperimentStatus Coordinator::StatusOf(const Entry& entry) const {
  if (entry.live != nullptr) return entry.live->status();
  v1::ExperimentStatus status = entry.stored.status();
  if (const auto place = waiting_.find(entry.stored.ticket()); place != waiting_.end())
    status.set_queue_position(1 + static_cast<int>(std::distance(waiting_.begin(), place)));
  return status;
}

absl::StatusOr<Coordinator::Entry*> Coordinator::Find(const std::string& id) {
  if (!loaded_) return absl::UnavailableError("it is starting");
  if (entries_.contains(id)) return &entries_.at(id);
  std::vector<std::string> ids;
  ids.reserve(entries_.size());
  for (const auto& [known, entry] : entries_) ids.push_back(known);
  const std::string near = NearestWord(id, ids);
  return absl::NotFoundError(
      absl::StrCat("there is no experiment ", id, "; ",
                   near.empty() ? "see dreamweir list" : "did you mean " + near + "?"));
}

std::vector<v1::ExperimentStatus> Coordinator::List() const {
  const absl::MutexLock lock(mutex_);
  std::vector<v1::ExperimentStatus> all;
  all.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) all.push_back(StatusOf(entry));
  std::ranges::stable_sort(all, {}, telemetry::HasEnded);
  return all;
}

}  // namespace dreamweir::coordinator
