#include "services/coordinator/launchers/kubernetes/launcher.h"

#include <absl/synchronization/mutex.h>
#include <spdlog/spdlog.h>

#include <set>
#include <thread>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/run/summary.h"
#include "services/coordinator/launchers/kubernetes/pods.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr absl::Duration kPoll = absl::Seconds(1);
// A live worker sends several heartbeats in this time.
constexpr absl::Duration kSilence = absl::Seconds(2);
// After this long, Release leaves the deletion to Sweep.
constexpr absl::Duration kReleasePatience = absl::Seconds(15);

absl::Status Delete(const Api& api, const std::string& resource, Json options = Json::object()) {
  options["propagationPolicy"] = "Background";
  const absl::Status status = api.Call("DELETE", resource, options).status();
  return absl::IsNotFound(status) || absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

// Its methods only record the desired state, which a thread then applies to the cluster.
class KubernetesLauncher final : public Launcher {
 public:
  KubernetesLauncher(const Api& api, Installation installation, const v1::ExperimentSpec& spec,
                     v1::ExperimentStatus status)
      : api_(api),
        installation_(std::move(installation)),
        status_(std::move(status)),
        schedule_timeout_(absl::Seconds(ClusterOf(spec).schedule_seconds())),
        max_restarts_(spec.supervision().max_restarts()),
        spec_(spec),
        thread_(std::bind_front(&KubernetesLauncher::Run, this)) {}

  absl::StatusOr<int> Start(const WorkerSlot& slot) override {
    const absl::MutexLock lock(mutex_);
    places_[slot.name()].crashes = 0;
    return 0;
  }

  std::optional<std::string> Ending(const WorkerSlot& slot) override {
    const absl::MutexLock lock(mutex_);
    Place& place = places_[slot.name()];
    place.crashes = 0;  // One has registered.
    if (slot.left) return Launcher::Ending(slot);
    if (place.ended_at > slot.heard && SteadyNow() - slot.heard > kSilence) return place.ending;
    return std::nullopt;
  }

  void Forget(const WorkerSlot& slot) override {
    // Any other exits by itself when it hears that it has no place, and is restarted where it is.
    if (SteadyNow() - slot.heard < kSilence || !slot.error.empty() || Ending(slot)) return;
    const absl::MutexLock lock(mutex_);
    if (const std::optional<Pod>& pod = places_[slot.name()].pod) doomed_.push_back(*pod);
  }

  void Resize(const v1::ExperimentSpec& spec) override {
    const absl::MutexLock lock(mutex_);
    spec_ = spec;
  }

  std::string Obstacle(const WorkerSlot& slot) override {
    const absl::MutexLock lock(mutex_);
    if (!trouble_.ok()) return absl::StrCat("Kubernetes (", trouble_.message(), ")");
    const Place& place = places_[slot.name()];
    return place.pod ? place.pod->obstacle
                     : "its pod to be made; a quota or a policy may forbid it";
  }

  absl::Status Check() override {
    const absl::MutexLock lock(mutex_);
    if (!absl::IsUnavailable(trouble_)) DW_RETURN_IF_ERROR(trouble_);
    for (const auto& [name, place] : places_) {
      // The ending of the process before may be seen late.
      if (place.crashes > max_restarts_ + 1)
        return absl::AbortedError(
            absl::StrCat(name, " keeps crashing before it joins: it ", place.ending));
    }
    DW_RETURN_IF_ERROR(CheckScheduled("learner-"));
    return CheckScheduled("dream-learner-");
  }

  bool Release() override {
    const absl::MutexLock lock(mutex_);
    released_at_ = std::min(released_at_, SteadyNow());
    return deleted_ || SteadyNow() - released_at_ > kReleasePatience;
  }

 private:
  struct Place {
    std::optional<Pod> pod;
    std::string ending;  // Of its last process, and when that was seen.
    absl::Time ended_at = absl::InfinitePast();
    int crashes = 0;  // Since a process last had the place.
  };

  // Ranks that have nodes hold their GPUs, and can do nothing without the others.
  absl::Status CheckScheduled(const std::string& group) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    bool some_have_nodes = false;
    std::string lacking;
    for (const auto& [name, place] : places_) {
      if (!name.starts_with(group)) continue;
      const bool scheduled = place.pod && place.pod->scheduled;
      some_have_nodes |= scheduled;
      if (!scheduled)
        lacking = absl::StrCat(name, " waits for ", place.pod ? place.pod->obstacle : "its pod");
    }
    if (!some_have_nodes || lacking.empty()) half_since_.erase(group);
    const absl::Time now = SteadyNow();
    if (now - half_since_.try_emplace(group, now).first->second <= schedule_timeout_)
      return absl::OkStatus();
    return absl::AbortedError(
        absl::StrCat("only some learner ranks found nodes within cluster.schedule_seconds, ",
                     absl::FormatDuration(schedule_timeout_), ": ", lacking));
  }

  void Run(const std::stop_token& stop) {
    for (bool done = false; !done && !stop.stop_requested();) {
      const bool releasing = [&] {
        const absl::MutexLock lock(mutex_);
        return released_at_ != absl::InfiniteFuture();
      }();
      const absl::Status status = CatchExceptions(
          [&] { return releasing ? Delete(api_, "statefulsets" + selector_) : Reconcile(); });
      if (!status.ok() && complaints_.Due()) spdlog::warn("{}: {}", status_.id(), status.message());
      {
        const absl::MutexLock lock(mutex_);
        trouble_ = status;
        done = deleted_ = releasing && status.ok();
      }
      const auto has_news = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
        return done || (!releasing && released_at_ != absl::InfiniteFuture());
      };
      const LockWhen pause(mutex_, has_news, stop, kPoll);
    }
  }

  absl::Status Reconcile() {
    v1::ExperimentSpec spec;
    std::vector<Pod> doomed;
    {
      const absl::MutexLock lock(mutex_);
      spec = spec_;
      doomed.swap(doomed_);
    }
    DW_RETURN_IF_ERROR(Apply(spec));
    for (const Pod& pod : doomed) {
      DW_RETURN_IF_ERROR(
          Delete(api_, "pods/" + pod.name,
                 {{"gracePeriodSeconds", 1}, {"preconditions", {{"uid", pod.uid}}}}));
    }
    DW_ASSIGN_OR_RETURN(const Json list, api_.Call("GET", "pods" + selector_));
    std::map<std::string, Pod> pods;
    for (const Json& object : list.at("items")) {
      const Pod pod = Pod::Read(object);
      pods[pod.worker] = pod;
    }
    Observe(pods);
    return absl::OkStatus();
  }

  // Also makes again a set that somebody has deleted.
  absl::Status Apply(const v1::ExperimentSpec& spec) {
    DW_ASSIGN_OR_RETURN(const std::vector<Json> wanted, StatefulSets(installation_, spec, status_));
    DW_ASSIGN_OR_RETURN(const Json list, api_.Call("GET", "statefulsets" + selector_));
    std::map<std::string, Json> replicas;
    for (const Json& set : list.at("items"))
      replicas[set["metadata"]["name"]] = set["spec"]["replicas"];
    for (const Json& set : wanted) {
      const std::string name = set["metadata"]["name"];
      const Json& count = set["spec"]["replicas"];
      absl::Status status;
      if (!replicas.contains(name)) {
        status = api_.Call("POST", "statefulsets", set).status();
      } else if (replicas[name] != count) {
        status =
            api_.Call("PATCH", "statefulsets/" + name, {{"spec", {{"replicas", count}}}}).status();
      }
      if (!absl::IsAlreadyExists(status)) DW_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

  void Observe(const std::map<std::string, Pod>& pods) {
    const absl::MutexLock lock(mutex_);
    for (const auto& [name, pod] : pods) places_[name];
    for (auto& [name, place] : places_) {
      const std::optional<Pod> now =
          pods.contains(name) ? std::optional(pods.at(name)) : std::nullopt;
      const std::optional<Pod> before = std::exchange(place.pod, now);
      const bool is_same = before && now && before->uid == now->uid;
      if (before && !is_same) {
        place.ending = "lost its pod";
        place.ended_at = SteadyNow();
      } else if (is_same && now->endings > before->endings) {
        place.ending = now->ending;
        place.ended_at = SteadyNow();
        place.crashes += now->endings - before->endings;
      }
    }
  }

  const Api& api_;
  const Installation installation_;
  const v1::ExperimentStatus status_;
  const absl::Duration schedule_timeout_;
  const int max_restarts_;
  const std::string selector_ =
      absl::StrCat("?labelSelector=", kRunLabel, "%3D", RunName(installation_, status_));
  Every complaints_{absl::Seconds(10)};

  absl::Mutex mutex_;
  v1::ExperimentSpec spec_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Place> places_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, absl::Time> half_since_ ABSL_GUARDED_BY(mutex_);
  std::vector<Pod> doomed_ ABSL_GUARDED_BY(mutex_);
  absl::Status trouble_ ABSL_GUARDED_BY(mutex_);
  absl::Time released_at_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  bool deleted_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Launcher> MakeLauncher(const Api& api, const Installation& installation,
                                       const v1::ExperimentSpec& spec,
                                       const v1::ExperimentStatus& status) {
  return std::make_unique<KubernetesLauncher>(api, installation, spec, status);
}

absl::Status Sweep(const Api& api, const Installation& installation,
                   const std::function<std::vector<v1::ExperimentStatus>()>& list) {
  DW_ASSIGN_OR_RETURN(const Json sets,
                      api.Call("GET", absl::StrCat("statefulsets?labelSelector=", kOwnerLabel,
                                                   "%3D", installation.uid)));
  std::set<std::string> running;
  for (v1::ExperimentStatus& status : list()) {
    if (HasEnded(status)) continue;
    running.insert(RunName(installation, status));
    // One that is being opened does not show its new start yet.
    status.set_starts(status.starts() + 1);
    running.insert(RunName(installation, status));
  }
  for (const Json& set : sets.at("items")) {
    if (running.contains(set["metadata"]["labels"].value(kRunLabel, ""))) continue;
    const std::string name = set["metadata"]["name"];
    spdlog::info("deleting {}, whose experiment is not running", name);
    DW_RETURN_IF_ERROR(Delete(api, "statefulsets/" + name));
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::coordinator::kubernetes
