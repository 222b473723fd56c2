#pragma once

#include <deque>
#include <set>
#include <stop_token>

#include "services/coordinator/launchers/kubernetes/manifests.h"
#include "services/coordinator/launchers/kubernetes/pods.h"

namespace dreamweir::coordinator::kubernetes {

// Makes and deletes the objects of one start of an experiment. After any error, the next call goes
// on from what the cluster then has. It is not thread-safe.
//
// Without a queue, it replaces each lost pod by itself. In a queue, the pods are one group, which
// Kueue admits whole. Kueue counts a terminating pod towards its group's size and deletes any
// beyond that size, so there any loss ends the whole group, and a new one joins the queue.
class PodKeeper {
 public:
  // `api` must outlive it.
  PodKeeper(const Api& api, std::string run) : api_(api), run_(std::move(run)) {}

  // Returns the pods, the oldest first.
  absl::StatusOr<std::vector<Pod>> List();

  // Takes a step from `pods` towards the plan. The `silent` pods, by uid, are deleted without
  // waiting for their nodes, which later pods then avoid.
  absl::Status Converge(const RunPlan& plan, const std::vector<Pod>& pods,
                        const std::set<std::string>& silent, const std::stop_token& stop);

  // Deletes all of the run's objects.
  absl::Status Release();

  // Returns whether somebody has deactivated the run's Workload, which keeps it from the queue.
  bool is_suspended() const { return is_suspended_; }

 private:
  absl::Status Delete(const Pod& pod, bool by_force) const;
  // Deletes the Workloads of earlier groups, which frees their quota and their pods' objects.
  absl::Status RetireGroups(bool even_if_suspended);
  absl::Status Create(const RunPlan& plan, const PodPlan& pod, const std::string& group);

  const Api& api_;
  const std::string run_;
  bool has_secret_ = false;
  bool is_suspended_ = false;
  std::set<std::string> groups_;
  std::deque<std::string> silent_nodes_;
};

// Deletes what is left of the installation's experiments that have ended. It calls `list` for the
// experiments after it has listed the pods.
absl::Status Sweep(const Api& api, const Installation& installation,
                   const std::function<std::vector<v1::ExperimentStatus>()>& list);

}  // namespace dreamweir::coordinator::kubernetes
