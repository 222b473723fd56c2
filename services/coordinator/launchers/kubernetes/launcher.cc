#include "services/coordinator/launchers/kubernetes/launcher.h"

#include <absl/synchronization/mutex.h>
#include <spdlog/spdlog.h>

#include <set>
#include <thread>

#include "common/base/status.h"
#include "common/base/waiting.h"
#include "services/coordinator/launchers/kubernetes/pod_keeper.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr absl::Duration kPoll = absl::Seconds(1);
// A live worker sends several heartbeats in this time.
constexpr absl::Duration kSilence = absl::Seconds(2);
// After this long, Release leaves the deletion to Sweep.
constexpr absl::Duration kReleasePatience = absl::Seconds(15);

// Its methods only record the desired state, which a thread then applies to the cluster.
class KubernetesLauncher final : public Launcher {
 public:
  KubernetesLauncher(const Api& api, const Installation& installation,
                     const v1::ExperimentSpec& spec, config::EnvFacts env,
                     v1::ExperimentStatus status, bool takes_over)
      : installation_(installation),
        env_(std::move(env)),
        status_(std::move(status)),
        cluster_(ClusterOf(spec)),
        max_restarts_(spec.supervision().max_restarts()),
        warning_(DescribeCpuTraining(installation, spec)),
        keeper_(api, installation.RunName(status_)),
        is_returning_(takes_over && status_.preemptions() > 0),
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
    // Only a later look at its pod tells whether it was preempted.
    if (slot.left) return looked_at_ > slot.heard ? Launcher::Ending(slot) : std::nullopt;
    if (place.ended_at > slot.heard && SteadyNow() - slot.heard > kSilence) return place.ending;
    return std::nullopt;
  }

  std::optional<std::string> Preemption(const WorkerSlot& slot) override {
    const absl::MutexLock lock(mutex_);
    const Place& place = places_[slot.name()];
    return place.preempted_at > slot.joined ? std::optional(place.preemption) : std::nullopt;
  }

  void Forget(const WorkerSlot& slot) override {
    // Any other exits by itself when it hears that it has no place, and is restarted where it is.
    if (SteadyNow() - slot.heard < kSilence || slot.left || !slot.error.empty() || Ending(slot))
      return;
    const absl::MutexLock lock(mutex_);
    if (const std::optional<Pod>& pod = places_[slot.name()].pod) silent_.insert(pod->uid);
  }

  void Resize(const v1::ExperimentSpec& spec) override {
    absl::StatusOr<RunPlan> plan = PlanRun(installation_, spec, env_, status_);
    const absl::MutexLock lock(mutex_);
    refusal_ = plan.status();
    if (plan.ok()) plan_ = std::make_shared<RunPlan>(*std::move(plan));
  }

  std::string Obstacle(const WorkerSlot& slot) override {
    const absl::MutexLock lock(mutex_);
    const std::optional<Pod>& pod = places_[slot.name()].pod;
    if (is_suspended_) return "its Workload to be activated again";
    if (pod && !pod->disruption) return pod->obstacle;
    if (!trouble_.ok()) return absl::StrCat("Kubernetes (", trouble_.message(), ")");
    return pod ? "its earlier pod to end" : "its pod to be made";
  }

  bool IsQueued(const WorkerSlot& slot) override {
    const absl::MutexLock lock(mutex_);
    return IsQueued(places_[slot.name()]);
  }

  std::optional<std::string> Warning() const override { return warning_; }

  absl::Status Check() override {
    const absl::MutexLock lock(mutex_);
    DW_RETURN_IF_ERROR(refusal_);
    if (absl::IsFailedPrecondition(trouble_)) return trouble_;
    for (const auto& [name, place] : places_) {
      if (place.overflows > max_restarts_)
        return absl::AbortedError(
            absl::StrCat(name, " needs more ephemeral-storage in pod.resources: ", place.overflow));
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
  // Holds what is known of the pods that a worker has had.
  struct Place {
    bool is_placed() const { return pod && !pod->disruption && !pod->node.empty(); }

    std::optional<Pod> pod;
    std::string ending;  // Of its last process, and when that was seen.
    absl::Time ended_at = absl::InfinitePast();
    std::string preemption;  // Of its last pod that the cluster took, and when that was seen.
    absl::Time preempted_at = absl::InfinitePast();
    std::string overflow;  // Of its last pod that was evicted for the files it had written.
    int overflows = 0;
    int crashes = 0;  // Since a process last had the place.
  };

  bool IsQueued(const Place& place) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (place.is_placed()) return false;
    if (!place.pod && plan_ != nullptr && !plan_->queue.empty()) return true;
    // Whoever preempted the run may have its nodes for any time.
    return is_returning_ || is_suspended_ ||
           (place.pod && (place.pod->is_gated || cluster_.has_scheduler()));
  }

  // Ranks that have nodes hold their GPUs, and can do nothing without the others.
  absl::Status CheckScheduled(const std::string& group) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    bool some_have_nodes = false;
    std::string lacking;
    for (const auto& [name, place] : places_) {
      if (!name.starts_with(group) || IsQueued(place)) continue;
      some_have_nodes |= place.is_placed();
      if (!place.is_placed())
        lacking = absl::StrCat(name, " waits for ", place.pod ? place.pod->obstacle : "its pod");
    }
    if (!some_have_nodes || lacking.empty()) half_since_.erase(group);
    const absl::Time now = SteadyNow();
    const absl::Duration timeout = absl::Seconds(cluster_.schedule_seconds());
    if (now - half_since_.try_emplace(group, now).first->second <= timeout) return absl::OkStatus();
    return absl::AbortedError(
        absl::StrCat("only some learner ranks found nodes within cluster.schedule_seconds, ",
                     absl::FormatDuration(timeout), ": ", lacking));
  }

  void Run(const std::stop_token& stop) {
    for (bool releasing = false, done = false; !done && !stop.stop_requested();) {
      const absl::Time start = SteadyNow();
      const absl::Status status =
          CatchExceptions([&] { return releasing ? keeper_.Release() : Reconcile(stop); });
      if (!status.ok() && complaints_.Due()) spdlog::warn("{}: {}", status_.id(), status.message());
      {
        const absl::MutexLock lock(mutex_);
        if (!absl::IsFailedPrecondition(trouble_)) trouble_ = status;
        looked_at_ = releasing ? absl::InfiniteFuture() : start;
        is_suspended_ = keeper_.is_suspended();
        done = deleted_ = releasing && status.ok();
      }
      const auto has_news = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
        return done || (!releasing && released_at_ != absl::InfiniteFuture());
      };
      const LockWhen pause(mutex_, has_news, stop, kPoll);
      releasing = released_at_ != absl::InfiniteFuture();
    }
  }

  absl::Status Reconcile(const std::stop_token& stop) {
    DW_ASSIGN_OR_RETURN(const std::vector<Pod> pods, keeper_.List());
    std::shared_ptr<const RunPlan> plan;
    std::set<std::string> silent;
    {
      const absl::MutexLock lock(mutex_);
      if (plan_ == nullptr || absl::IsFailedPrecondition(trouble_)) return absl::OkStatus();
      plan = plan_;
      silent = silent_;
      Observe(*plan, pods);
    }
    return keeper_.Converge(*plan, pods, silent, stop);
  }

  void Observe(const RunPlan& plan, const std::vector<Pod>& pods)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::map<std::string, std::optional<Pod>> current;
    for (const Pod& pod : pods) {
      std::optional<Pod>& known = current[pod.worker];
      if (!pod.is_gone && (!known || known->disruption)) known = pod;
    }
    bool all_are_placed = true;
    for (const PodPlan& planned : plan.pods) {
      for (const std::string& worker : planned.workers) {
        Observe(current[planned.workers[0]], places_[worker]);
        all_are_placed &= places_[worker].is_placed();
      }
    }
    if (all_are_placed) is_returning_ = false;
  }

  void Observe(const std::optional<Pod>& now, Place& place) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const std::optional<Pod> before = std::exchange(place.pod, now);
    const bool is_same = before && now && before->uid == now->uid;
    const bool is_new_loss = before && !before->disruption && (!is_same || now->disruption);
    if (is_new_loss && is_same && now->has_filled_disk) {
      place.overflow = now->disruption.value_or("");
      ++place.overflows;
    } else if (is_new_loss && !silent_.contains(before->uid)) {
      place.preemption = is_same ? now->disruption.value_or("") : "its pod was deleted";
      place.preempted_at = SteadyNow();
      is_returning_ = true;
    }
    if (before && !is_same) {
      place.ending = "lost its pod";
      place.ended_at = SteadyNow();
    } else if (is_same && now->endings > before->endings) {
      place.ending = now->ending;
      place.ended_at = SteadyNow();
      if (!now->disruption) place.crashes += now->endings - before->endings;
    }
  }

  const Installation& installation_;
  const config::EnvFacts env_;
  const v1::ExperimentStatus status_;
  const v1::ClusterSpec cluster_;
  const int max_restarts_;
  const std::optional<std::string> warning_;
  PodKeeper keeper_;  // Only the thread uses these two.
  Every complaints_{absl::Seconds(10)};

  absl::Mutex mutex_;
  std::shared_ptr<const RunPlan> plan_ ABSL_GUARDED_BY(mutex_);  // The first Resize sets it.
  absl::Status refusal_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Place> places_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, absl::Time> half_since_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> silent_ ABSL_GUARDED_BY(mutex_);  // These are the uids of pods.
  // It has been preempted, and not all of its pods have had nodes since.
  bool is_returning_ ABSL_GUARDED_BY(mutex_);
  bool is_suspended_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status trouble_ ABSL_GUARDED_BY(mutex_);
  absl::Time looked_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time released_at_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  bool deleted_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Launcher> MakeLauncher(const Api& api, const Installation& installation,
                                       const v1::ExperimentSpec& spec, config::EnvFacts env,
                                       const v1::ExperimentStatus& status, bool takes_over) {
  return std::make_unique<KubernetesLauncher>(api, installation, spec, std::move(env), status,
                                              takes_over);
}

}  // namespace dreamweir::coordinator::kubernetes
