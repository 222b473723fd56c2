#include "services/coordinator/launchers/kubernetes/pod_keeper.h"

#include <absl/strings/str_format.h>
#include <spdlog/spdlog.h>

#include "common/base/seeds.h"
#include "common/base/status.h"
#include "common/run/summary.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr const char* kKueueApis[] = {"apis/kueue.x-k8s.io/v1beta2", "apis/kueue.x-k8s.io/v1beta1"};
constexpr size_t kMostSilentNodes = 16;

std::string PodsWith(std::string_view label, std::string_view value) {
  return absl::StrCat("pods?labelSelector=", label, "%3D", value);
}

// The control plane may take minutes to notice that a node is lost, and sends pods there until
// then.
void Avoid(const std::deque<std::string>& nodes, Json& pod) {
  for (const std::string& node : nodes) {
    const Json field = {{"key", "metadata.name"}, {"operator", "NotIn"}, {"values", {node}}};
    pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
        .push_back({{"weight", 100}, {"preference", {{"matchFields", Json::array({field})}}}});
  }
}

// Returns whether the `live` ones of `all` pods may stay, and be joined by those that are missing.
bool CanGoOn(const RunPlan& plan, const std::vector<Pod>& live, const std::vector<Pod>& all) {
  if (plan.queue.empty()) return true;
  if (live.empty()) return false;
  const bool is_whole = live.size() == plan.pods.size();
  const auto fits = [&](const Pod& pod) {
    return std::cmp_equal(pod.group_size, plan.pods.size()) && pod.group == live[0].group &&
           (is_whole || pod.is_gated);
  };
  const auto is_lost = [&](const Pod& pod) { return pod.disruption && pod.group == live[0].group; };
  return std::ranges::all_of(live, fits) && (is_whole || std::ranges::none_of(all, is_lost));
}

}  // namespace

absl::StatusOr<std::vector<Pod>> PodKeeper::List() {
  DW_ASSIGN_OR_RETURN(Json list, api_.Call("GET", PodsWith(kRunLabel, run_)));
  std::vector<Json> objects = std::move(list.at("items"));
  std::ranges::stable_sort(objects, {}, [](const Json& pod) -> std::string {
    return pod.at("metadata").at("creationTimestamp");
  });
  std::vector<Pod> pods;
  pods.reserve(objects.size());
  for (const Json& object : objects) {
    const Pod& pod = pods.emplace_back(Pod::Read(object));
    if (!pod.group.empty()) groups_.insert(pod.group);
  }
  return pods;
}

absl::Status PodKeeper::Delete(const Pod& pod, bool by_force) const {
  if (pod.is_gone || (pod.is_deleted && !by_force)) return absl::OkStatus();
  Json options = {{"preconditions", {{"uid", pod.uid}}}};
  if (by_force) options["gracePeriodSeconds"] = 0;
  return api_.Delete("pods/" + pod.name, options);
}

absl::Status PodKeeper::Converge(const RunPlan& plan, const std::vector<Pod>& pods,
                                 const std::set<std::string>& silent, const std::stop_token& stop) {
  std::map<std::string, const PodPlan*> missing;
  for (const PodPlan& pod : plan.pods) missing[pod.workers[0]] = &pod;
  std::vector<Pod> live;
  std::set<std::string> ending;
  for (const Pod& pod : pods) {
    const bool is_silent = silent.contains(pod.uid) && !pod.is_gone;
    if ((is_silent || pod.is_overdue) && !pod.node.empty() &&
        std::ranges::count(silent_nodes_, pod.node) == 0)
      silent_nodes_.push_back(pod.node);
    if (silent_nodes_.size() > kMostSilentNodes) silent_nodes_.pop_front();
    // A request that timed out may have made a second pod for a place.
    if (!pod.disruption && !is_silent && missing.erase(pod.worker) == 1) {
      live.push_back(pod);
      continue;
    }
    DW_RETURN_IF_ERROR(Delete(pod, is_silent || pod.is_overdue));
    if (!pod.is_gone) ending.insert(pod.worker);
  }
  if (!CanGoOn(plan, live, pods)) {
    for (const Pod& pod : live) DW_RETURN_IF_ERROR(Delete(pod, /*by_force=*/false));
    if (!live.empty() || !ending.empty()) return absl::OkStatus();
    DW_RETURN_IF_ERROR(RetireGroups(/*even_if_suspended=*/false));
    if (is_suspended_) return absl::OkStatus();
  }
  const std::string group =
      live.empty() ? absl::StrFormat("%s-%06x", run_, UniqueId() % (1 << 24)) : live[0].group;
  for (const auto& [worker, pod] : missing) {
    if (!ending.contains(worker) && !stop.stop_requested())
      DW_RETURN_IF_ERROR(Create(plan, *pod, group));
  }
  return absl::OkStatus();
}

absl::Status PodKeeper::Create(const RunPlan& plan, const PodPlan& pod, const std::string& group) {
  if (!has_secret_ && !plan.secret.is_null()) {
    const absl::Status made = api_.Call("POST", "secrets", plan.secret).status();
    if (!absl::IsAlreadyExists(made)) DW_RETURN_IF_ERROR(made);
    has_secret_ = true;
  }
  Json manifest = pod.manifest;
  Avoid(silent_nodes_, manifest);
  if (!plan.queue.empty()) {
    manifest["metadata"]["labels"].update({{kQueueLabel, plan.queue}, {kGroupLabel, group}});
    manifest["metadata"]["annotations"][kGroupSizeAnnotation] = absl::StrCat(plan.pods.size());
    groups_.insert(group);
  }
  DW_ASSIGN_OR_RETURN(const Json made, api_.Call("POST", "pods", manifest));
  if (plan.queue.empty() || made.at("metadata").at("labels").contains(kManagedLabel))
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "cluster.queue is ", plan.queue,
      ", but Kueue does not manage this namespace's pods; it needs the integration \"pod\""));
}

absl::Status PodKeeper::RetireGroups(bool even_if_suspended) {
  for (auto group = groups_.begin(); group != groups_.end(); group = groups_.erase(group)) {
    for (const char* kueue : kKueueApis) {
      const absl::StatusOr<Json> workload = api_.Call("GET", "workloads/" + *group, {}, kueue);
      if (absl::IsNotFound(workload.status())) continue;
      DW_RETURN_IF_ERROR(workload.status());
      is_suspended_ = !workload->value(Json::json_pointer("/spec/active"), true);
      if (is_suspended_ && !even_if_suspended) return absl::OkStatus();
      DW_RETURN_IF_ERROR(api_.Delete("workloads/" + *group, Json::object(), kueue));
      break;
    }
  }
  is_suspended_ = false;
  return absl::OkStatus();
}

absl::Status PodKeeper::Release() {
  // The secret goes before the pods, since Sweep finds it by them.
  DW_ASSIGN_OR_RETURN(const std::vector<Pod> pods, List());
  DW_RETURN_IF_ERROR(api_.Delete("secrets/" + run_));
  for (const Pod& pod : pods) {
    if (pod.is_overdue) DW_RETURN_IF_ERROR(Delete(pod, /*by_force=*/true));
  }
  DW_RETURN_IF_ERROR(api_.Delete(PodsWith(kRunLabel, run_)));
  return RetireGroups(/*even_if_suspended=*/true);
}

absl::Status Sweep(const Api& api, const Installation& installation,
                   const std::function<std::vector<v1::ExperimentStatus>()>& list) {
  DW_ASSIGN_OR_RETURN(const Json pods, api.Call("GET", PodsWith(kOwnerLabel, installation.uid)));
  std::set<std::string> left;
  for (const Json& pod : pods.at("items")) left.insert(Pod::Read(pod).run);
  for (v1::ExperimentStatus& status : list()) {
    if (HasEnded(status)) continue;
    left.erase(installation.RunName(status));
    // One that is being opened does not show its new start yet.
    status.set_starts(status.starts() + 1);
    left.erase(installation.RunName(status));
  }
  for (const std::string& run : left) {
    spdlog::info("deleting the pods of {}, whose experiment is not running", run);
    DW_RETURN_IF_ERROR(PodKeeper(api, run).Release());
  }
  return absl::OkStatus();
}

}  // namespace dreamweir::coordinator::kubernetes
