#include "services/coordinator/experiments/coordinator.h"

#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include "common/base/checksum.h"
#include "common/base/seeds.h"
#include "common/base/text.h"
#include "common/config/checks/budget.h"
#include "common/config/chosen_settings.h"
#include "common/config/resources/gpus.h"
#include "common/config/stored/stored_settings.h"
#include "common/config/yaml/writer.h"
#include "common/data/space_proto.h"
#include "common/envs/make_env.h"
#include "common/run/summary.h"
#include "services/coordinator/experiments/admission.h"

namespace dreamweir::coordinator {
namespace {

// A run directory gets this name before it is deleted, so that no half of one is ever a run.
constexpr std::string_view kTrash = ".deleted-";
constexpr char kOnlyOneRun[] =
    "this is the coordinator of one dreamweir train, and takes no other experiment; use dreamweir "
    "serve";
constexpr absl::Duration kPatience = absl::Seconds(15);
constexpr size_t kLongestId = 250;
constexpr size_t kLongestLabel = 100;

bool IsLabel(std::string_view label) {
  return label.size() <= kLongestLabel && std::ranges::all_of(label, [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '.' || letter == '_' || letter == '-';
         });
}

// A run whose last uploads failed has a summary that says it succeeded, and needs another start.
bool HasUploadsLeft(const v1::ExperimentStatus& status) {
  return !status.url().empty() && status.state() == v1::STATE_FAILED;
}

}  // namespace

class Coordinator::Claim {
 public:
  Claim(Coordinator& coordinator, std::string id, absl::Duration patience = kPatience)
      : coordinator_(coordinator), id_(std::move(id)) {
    const LockWhen lock(
        coordinator_.mutex_,
        [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return !coordinator_.claimed_.contains(id_); }, {},
        patience);
    is_held_ = coordinator_.claimed_.insert(id_).second;
  }
  Claim(const Claim&) = delete;
  ~Claim() { Release(); }

  absl::Status status() const {
    return is_held_ ? absl::OkStatus()
                    : absl::AbortedError(id_ + " is busy with an earlier command");
  }

  void Release() {
    const absl::MutexLock lock(coordinator_.mutex_);
    if (std::exchange(is_held_, false)) coordinator_.claimed_.erase(id_);
  }

 private:
  Coordinator& coordinator_;
  const std::string id_;
  bool is_held_;
};

Path Coordinator::DirectoryOf(const std::string& id) const {
  return context_.serves_one_run ? options_.directory : options_.directory / id;
}

void Coordinator::Recover(v1::StoredExperiment& stored) {
  v1::ExperimentStatus& status = *stored.mutable_status();
  const std::string id = status.id();
  const Path earlier = status.run_dir();
  status.set_run_dir(DirectoryOf(id));
  if (!stored.has_run()) return;
  for (const Path& place : {earlier, DirectoryOf(id)}) {
    const auto where = ReadCoordinatorAddress(RunDirectory(place));
    // A state directory that was copied names the place of the original, whose run is not this
    // one's.
    const bool is_original = place != DirectoryOf(id) && Exists(DirectoryOf(id) / "config.yaml") &&
                             place.filename() == id;
    if (absl::IsNotFound(where.status()) || (where.ok() && where->experiment != id) || is_original)
      continue;
    return status.set_run_dir(place);
  }
  // It has ended, although the database could not be told.
  stored.clear_run();
  const auto summary = ReadSummary(RunDirectory(DirectoryOf(id)));
  const std::string owner = status.owner();
  if (summary.ok()) status = *summary;
  status.set_id(id);
  status.set_owner(owner);
  status.set_url(context_.storage.UrlOf(id));
  if (!summary.ok()) {
    status.set_state(v1::STATE_FAILED);
    status.set_error(summary.status().message());
  } else if (!status.url().empty() && status.error().empty()) {
    status.set_state(v1::STATE_FAILED);
    status.set_error("its coordinator ended before the last uploads; a resume sends them");
  }
  store_writer_.SaveSoon(stored);
}

absl::Status Coordinator::Open() {
  DW_ASSIGN_OR_RETURN(std::vector<v1::StoredExperiment> experiments, store_writer_.Load());
  std::map<std::string, Entry> entries;
  for (v1::StoredExperiment& stored : experiments) {
    Recover(stored);
    if (stored.has_spec() && !stored.status().has_seed())
      config::DescribeSettings(stored.spec(), *stored.mutable_status());
    const bool is_due = stored.has_run() || stored.ticket() != 0;
    entries[stored.status().id()] = {.stored = stored, .memory = is_due ? MemoryOf(stored) : 0};
  }
  // The workers of a live run would not wait for a server that hangs.
  const bool takes_over = std::ranges::any_of(experiments, &v1::StoredExperiment::has_run);
  if (const absl::Status listed =
          takes_over ? absl::OkStatus() : context_.storage.DownloadSummaries(options_.directory);
      !listed.ok()) {
    if (!absl::IsUnavailable(listed)) return listed;
    spdlog::warn("runs that are only in object storage are not listed: {}", listed.message());
  }
  // Runs that were copied here, or whose database is lost.
  for (const Path& path :
       context_.serves_one_run ? std::vector<Path>() : ListDirectory(options_.directory)) {
    const std::string id = path.filename().string();
    if (id.starts_with(kTrash)) RemoveAll(path).IgnoreError();
    if (id.starts_with('.') || entries.contains(id) || is_regular_file(path)) continue;
    if (absl::StatusOr<v1::ExperimentStatus> status = ReadSummary(RunDirectory(path));
        status.ok()) {
      status->set_id(id);
      status->set_url(context_.storage.UrlOf(id));
      config::DescribeStoredSettings(*status);
      *entries[id].stored.mutable_status() = *std::move(status);
    } else {
      spdlog::warn("passing over {}: {}", path.string(), status.status().message());
    }
  }
  const absl::MutexLock lock(mutex_);
  entries_ = std::move(entries);
  for (auto& [id, entry] : entries_) {
    last_ticket_ = std::max(last_ticket_, entry.stored.ticket());
    if (entry.stored.ticket() != 0) waiting_[entry.stored.ticket()] = id;
    if (!entry.stored.has_run()) continue;
    entry.live = std::make_shared<Runner>(entry.stored, context_, store_writer_);
    running_.insert(id);
  }
  loaded_ = true;
  return absl::OkStatus();
}

void Coordinator::Run(const std::stop_token& stop, absl::FunctionRef<void()> pulse) {
  for (; Tick(stop.stop_requested()); pulse()) SleepFor(absl::Milliseconds(50), {});
}

bool Coordinator::Tick(bool closing) {
  const absl::MutexLock lock(mutex_);
  closing_ = closing;
  if (closing && options_.hands_over) return false;
  Dispatch();
  if (!closing) return true;
  for (const std::string& id : running_) entries_.at(id).live->Stop();
  return !running_.empty();
}

void Coordinator::Dispatch() {
  for (auto id = running_.begin(); id != running_.end();) {
    Entry& entry = entries_.at(*id);
    std::optional<v1::StoredExperiment> result = entry.live->result();
    id = result ? running_.erase(id) : std::next(id);
    if (result) entry = {*std::move(result)};
  }
  while (!closing_ && !waiting_.empty() && !claimed_.contains(waiting_.begin()->second)) {
    Entry& entry = entries_.at(waiting_.begin()->second);
    const bool has_room =
        (options_.most_running == 0 || std::ssize(running_) < options_.most_running) &&
        MemoryInUse() + entry.memory <= options_.memory;
    if (!has_room && !running_.empty()) return;
    entry.stored.set_first_gpu(FirstFreeGpu(entry.stored.spec()));
    entry.live = std::make_shared<Runner>(entry.stored, context_, store_writer_);
    running_.insert(waiting_.extract(waiting_.begin()).mapped());
  }
}

int Coordinator::FirstFreeGpu(const v1::ExperimentSpec& spec) const {
  std::vector<std::pair<int, int>> taken;
  for (const std::string& id : running_) {
    const v1::StoredExperiment& other = entries_.at(id).stored;
    taken.emplace_back(other.first_gpu(), config::CountGpuWorkers(other.spec()));
  }
  return config::FirstFreeGpu(std::move(taken), config::CountGpuWorkers(spec));
}

double Coordinator::MemoryInUse() const {
  double bytes = 0;
  for (const std::string& id : running_) bytes += entries_.at(id).memory;
  return bytes;
}

absl::StatusOr<v1::StoredExperiment> Coordinator::Prepare(
    absl::FunctionRef<absl::StatusOr<v1::ExperimentSpec>(const config::ExtraCheck&)> resolve,
    const Caller& caller, config::EnvFacts& env) const {
  v1::StoredExperiment stored;
  DW_ASSIGN_OR_RETURN(*stored.mutable_spec(), resolve([&](const v1::ExperimentSpec& spec) {
    // Its own pods may have packages, variables and volumes that this process has not.
    const v1::ClusterSpec& cluster = spec.cluster();
    const bool needs_own_pods = context_.check && !envs::IsBuiltIn(spec.env()) &&
                                (cluster.has_image() || !cluster.env().fields().empty() ||
                                 !cluster.volumes().fields().empty());
    if (!needs_own_pods && (MayRunCodeOf(caller) || !NamesCode(spec))) {
      DW_RETURN_IF_ERROR(envs::CheckWithEnv(env)(spec));
      *stored.mutable_spaces() = ToProto(env.spaces);
      *stored.mutable_env_memory() = env.memory;
    }
    return context_.check ? context_.check(spec, env) : absl::OkStatus();
  }));
  return stored;
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Enter(v1::StoredExperiment stored,
                                                        const SharedEncoder& encoder,
                                                        Claim& claim) {
  v1::ExperimentStatus& status = *stored.mutable_status();
  const std::string id = status.id();
  const RunDirectory run(DirectoryOf(id));
  if (IsLocked(run.root()))
    return absl::FailedPreconditionError(run.root().string() +
                                         " is in use by another Dreamweir process");
  if (encoder != nullptr) *stored.mutable_encoder() = encoder->graph;
  DW_ASSIGN_OR_RETURN(v1::ExperimentStatus before, Admit(stored, run, context_.is_local));
  DW_RETURN_IF_ERROR(context_.storage.CheckShards(run, stored.spec()));
  status.set_url(context_.storage.UrlOf(id));
  if (const auto notice = config::DescribeSpentBudget(stored.spec(), before);
      notice && !HasUploadsLeft(status)) {
    before.set_id(id);
    before.set_url(status.url());
    before.add_warnings(*notice);
    return before;
  }
  status.set_run_dir(run.root());
  config::DescribeSettings(stored.spec(), status);
  status.set_state(v1::STATE_PENDING);
  status.clear_stop_reason();
  status.clear_error();
  status.clear_warnings();
  {
    const absl::MutexLock lock(mutex_);
    if (!loaded_ || closing_) return absl::UnavailableError("it is starting or shutting down");
    stored.set_ticket(++last_ticket_);
  }
  if (encoder != nullptr) DW_RETURN_IF_ERROR(config::WriteStoredEncoder(run, *encoder));
  DW_RETURN_IF_ERROR(context_.storage.Claim(id, run));
  DW_RETURN_IF_ERROR(store_writer_.Save(stored));
  {
    const absl::MutexLock lock(mutex_);
    waiting_[stored.ticket()] = id;
    entries_[id] = {.stored = stored, .memory = MemoryOf(stored)};
  }
  claim.Release();
  DW_ASSIGN_OR_RETURN(const Entry entry, Copy(id));
  if (entry.live != nullptr) DW_RETURN_IF_ERROR(entry.live->AwaitOpening(kPatience));
  return Status(id);
}

absl::StatusOr<std::string> Coordinator::NewId(const std::string& name, const std::string& label) {
  if (context_.serves_one_run) return name;
  const std::string stem = label.empty() ? name : absl::StrCat(name, "-", label);
  while (true) {
    DW_ASSIGN_OR_RETURN(const int64_t number, store_writer_.NextNumber(stem));
    std::string id = number == 1 && !label.empty() ? stem : absl::StrCat(stem, "-", number);
    if (Copy(id).ok() || Exists(DirectoryOf(id))) continue;
    DW_ASSIGN_OR_RETURN(const bool is_taken, context_.storage.Holds(id));
    if (!is_taken) return id;
  }
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Submit(const v1::SubmitRequest& request,
                                                         const Caller& caller,
                                                         SharedEncoder encoder) {
  // A retry must find what its first try made. `train` has room for that one only.
  const std::string claimed =
      context_.serves_one_run ? ""
                              : absl::StrCat(request.request_id().empty() ? absl::StrCat(UniqueId())
                                                                          : request.request_id());
  const Claim request_claim(*this, "/" + claimed, absl::InfiniteDuration());
  if (context_.serves_one_run) {
    const absl::MutexLock lock(mutex_);
    for (const auto& [id, entry] : entries_) {
      if (request.request_id().empty() || entry.stored.request_id() != request.request_id())
        return absl::FailedPreconditionError(kOnlyOneRun);
    }
  }
  if (request.has_spec() && !request.text().empty())
    return InvalidArgument("give a spec or a text, not both");
  if (!IsLabel(request.label()))
    return InvalidArgument("a label has at most ", kLongestLabel, " letters, digits and ._-");
  const std::vector<std::string> overrides(request.overrides().begin(), request.overrides().end());
  config::EnvFacts env;
  DW_ASSIGN_OR_RETURN(v1::StoredExperiment stored,
                      Prepare(
                          [&](const config::ExtraCheck& check) {
                            if (request.text().empty())
                              return config::ResolveExperiment(request.spec(), overrides, check);
                            return config::ParseExperiment(request.text(),
                                                           request.file_name().empty()
                                                               ? "the experiment"
                                                               : request.file_name(),
                                                           overrides, check);
                          },
                          caller, env));
  stored.mutable_status()->set_owner(caller.name);
  stored.set_request_id(request.request_id());
  stored.mutable_status()->set_request_id(request.request_id());
  stored.set_checksum(Checksum(config::ToYaml(stored.spec())));

  {
    const absl::MutexLock lock(mutex_);
    if (!loaded_) return absl::UnavailableError("it is starting");
    for (const auto& [id, entry] : entries_) {
      if (request.request_id().empty() || entry.stored.request_id() != request.request_id() ||
          entry.stored.status().owner() != caller.name)
        continue;
      if (entry.stored.checksum() == stored.checksum()) return StatusOf(entry);
      return InvalidArgument("that request id made ", id, ", which has other settings");
    }
  }
  std::optional<RunDirectory> resumed;
  if (context_.serves_one_run) resumed.emplace(options_.directory);
  DW_ASSIGN_OR_RETURN(encoder,
                      ChooseEncoder(stored.spec(), env, encoder, resumed, MayRunCodeOf(caller)));
  DW_ASSIGN_OR_RETURN(const std::string id, NewId(stored.spec().name(), request.label()));
  stored.mutable_status()->set_id(id);
  Claim claim(*this, id);
  DW_RETURN_IF_ERROR(claim.status());
  return Enter(std::move(stored), encoder, claim);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Resume(const std::string& id,
                                                         const std::vector<std::string>& overrides,
                                                         const Caller& caller) {
  if (context_.serves_one_run) return absl::FailedPreconditionError(kOnlyOneRun);
  Claim claim(*this, id);
  DW_RETURN_IF_ERROR(claim.status());
  DW_ASSIGN_OR_RETURN(const Entry entry, Copy(id));
  const v1::StoredExperiment& before = entry.stored;
  if (entry.live != nullptr || !HasEnded(before.status()))
    return absl::FailedPreconditionError(id + " has not ended; stop it first");
  const RunDirectory run(DirectoryOf(id));
  DW_RETURN_IF_ERROR(context_.storage.Download(id, run));
  if (before.status().starts() > 0)
    DW_RETURN_IF_ERROR(Annotate(run.CheckHoldsRun(), "its directory has been moved or deleted"));
  // The settings are the owner's, whoever resumes them.
  const std::string& owner = before.status().owner();
  const Caller author =
      owner.empty() || owner == caller.name ? caller : Caller{owner, Caller::Role::kSubmit};
  // The database's settings stand in for a config.yaml that has not been written, or is lost.
  const bool has_file = !before.has_spec() || Exists(run.config()) || Exists(run.backup().config());
  config::EnvFacts env;
  DW_ASSIGN_OR_RETURN(v1::StoredExperiment stored,
                      Prepare(
                          [&](const config::ExtraCheck& check) {
                            return has_file
                                       ? config::LoadExperiment(run.config(), overrides, check)
                                       : config::ResolveExperiment(before.spec(), overrides, check);
                          },
                          author, env));
  DW_ASSIGN_OR_RETURN(const SharedEncoder encoder,
                      ChooseEncoder(stored.spec(), env, nullptr, run, MayRunCodeOf(author)));
  *stored.mutable_status() = before.status();
  stored.set_request_id(before.request_id());
  stored.set_checksum(before.checksum());
  return Enter(std::move(stored), encoder, claim);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Stop(const std::string& id) {
  const Claim claim(*this, id);
  DW_RETURN_IF_ERROR(claim.status());
  DW_ASSIGN_OR_RETURN(Entry entry, Copy(id));
  if (entry.live != nullptr) {
    DW_RETURN_IF_ERROR(Annotate(entry.live->StopForGood(kPatience),
                                id + " is stopping, but that could not be recorded"));
    return Status(id);
  }
  const int64_t ticket = entry.stored.ticket();
  if (ticket == 0 && !store_writer_.IsPending(id)) return Status(id);
  if (ticket != 0) {
    entry.stored.clear_ticket();
    entry.stored.mutable_status()->set_state(v1::STATE_STOPPED);
    entry.stored.mutable_status()->set_stop_reason("requested");
  }
  DW_RETURN_IF_ERROR(Annotate(store_writer_.Save(entry.stored), "the stop could not be recorded"));
  const absl::MutexLock lock(mutex_);
  waiting_.erase(ticket);
  return StatusOf(entries_.at(id) = entry);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Scale(const v1::ScaleRequest& request) {
  DW_ASSIGN_OR_RETURN(Entry entry, Copy(request.id()));
  if (entry.live == nullptr) return absl::FailedPreconditionError(request.id() + " is not running");
  DW_RETURN_IF_ERROR(entry.live->With([&](Experiment& experiment) -> absl::Status {
    DW_ASSIGN_OR_RETURN(*entry.stored.mutable_spec(), experiment.Scaled(request));
    const double memory = MemoryOf(entry.stored);
    {
      const absl::MutexLock lock(mutex_);
      double& reserved = entries_.at(request.id()).memory;
      if (const double left = options_.memory - MemoryInUse() + reserved;
          memory > std::max(left, reserved)) {
        return InvalidArgument(request.id(), " would need about ", RoundBytes(memory),
                               " of memory, and there are ", RoundBytes(left), " for it");
      }
      reserved = memory;
    }
    experiment.Resize(entry.stored.spec());
    entry.live->Publish(experiment);
    return absl::OkStatus();
  }));
  return entry.live->status();
}

absl::Status Coordinator::Delete(const std::string& id) {
  Claim claim(*this, id);
  DW_RETURN_IF_ERROR(claim.status());
  DW_ASSIGN_OR_RETURN(const Entry entry, Copy(id));
  const Path run = DirectoryOf(id);  // One that was moved from here is the user's to keep.
  if (entry.live != nullptr || context_.serves_one_run || IsLocked(run))
    return absl::FailedPreconditionError(id + " is running; stop it first");
  DW_RETURN_IF_ERROR(context_.storage.Remove(id));
  DW_RETURN_IF_ERROR(store_writer_.Remove(id));
  const Path trash = options_.directory / absl::StrCat(kTrash, UniqueId());
  if (Exists(run) && rename(run.c_str(), trash.c_str()) != 0) {
    store_writer_.SaveSoon(entry.stored);
    return LastError("delete", run);
  }
  {
    const absl::MutexLock lock(mutex_);
    waiting_.erase(entry.stored.ticket());
    entries_.erase(id);
  }
  claim.Release();
  return RemoveAll(trash);
}

absl::StatusOr<v1::ExperimentStatus> Coordinator::Status(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
  return StatusOf(*entry);
}

bool Coordinator::HasFilesOf(const v1::ExperimentStatus& status) const {
  return status.url().empty() ||
         (!context_.storage.is_separate() && Exists(RunDirectory(status.run_dir()).config()));
}

absl::StatusOr<Coordinator::Entry> Coordinator::Copy(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  DW_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
  return *entry;
}

absl::StatusOr<std::shared_ptr<Runner>> Coordinator::FindLive(const std::string& id) const {
  const absl::MutexLock lock(mutex_);
  if (!loaded_) return absl::UnavailableError("it is starting");
  if (running_.contains(id)) return entries_.at(id).live;
  return absl::NotFoundError(absl::StrCat("no experiment ", Abridge(id, kLongestId), " is live"));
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
  Dispatch();
  if (entries_.contains(id)) return &entries_.at(id);
  std::vector<std::string> ids;
  ids.reserve(entries_.size());
  for (const auto& [known, entry] : entries_) ids.push_back(known);
  const std::string near = NearestWord(id, ids);
  return absl::NotFoundError(
      absl::StrCat("there is no experiment ", Abridge(id, kLongestId), "; ",
                   near.empty() ? "see dreamweir list" : "did you mean " + near + "?"));
}

std::vector<v1::ExperimentStatus> Coordinator::List() const {
  const absl::MutexLock lock(mutex_);
  std::vector<v1::ExperimentStatus> all;
  all.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) all.push_back(StatusOf(entry));
  std::ranges::stable_sort(all, {}, HasEnded);
  return all;
}

}  // namespace dreamweir::coordinator
