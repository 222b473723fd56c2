// Builds the Kubernetes objects for an experiment.
#pragma once

#include "services/coordinator/launchers/kubernetes/api.h"
#include "services/coordinator/supervision/worker_groups.h"

namespace dreamweir::coordinator::kubernetes {

// Holds the Helm chart's settings for workers, from a ConfigMap that also owns their StatefulSets.
struct Installation {
  static absl::StatusOr<Installation> Read(const Api& api, const std::string& config_map);

  std::string name, uid;
  // This is a pod template with one container, which mounts the runs' volume under the name "runs".
  Json pod;
  std::string coordinator;  // Workers call the coordinator at this address.
  bool insecure = false;
};

// Each object has these labels. kRunLabel is the same for all objects of one start of an
// experiment, and kTeamLabel has the WorkerGroupName.
inline constexpr char kOwnerLabel[] = "dreamweir/owner", kRunLabel[] = "dreamweir/run",
                      kTeamLabel[] = "dreamweir/team";

// Returns a short name for one start that Kubernetes accepts, whatever the experiment is called.
std::string RunName(const Installation& installation, const v1::ExperimentStatus& status);
// Returns a name such as "actor" or "dream-learner".
std::string WorkerGroupName(v1::Role role, bool dream);

// Returns a StatefulSet for each group that has workers. An InvalidArgument error begins with the
// key at fault.
absl::StatusOr<std::vector<Json>> StatefulSets(const Installation& installation,
                                               const v1::ExperimentSpec& spec,
                                               const v1::ExperimentStatus& status);

// Returns the `cluster` section with its defaults, even if the experiment has no such section.
v1::ClusterSpec ClusterOf(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::coordinator::kubernetes
