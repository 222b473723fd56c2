// The objects that an experiment becomes.
#pragma once

#include "services/coordinator/launchers/kubernetes/api.h"
#include "services/coordinator/supervision/worker_groups.h"

namespace dreamweir::coordinator::kubernetes {

// What the chart says of workers, in a ConfigMap that also owns their StatefulSets.
struct Installation {
  static absl::StatusOr<Installation> Read(const Api& api, const std::string& config_map);

  std::string name, uid;
  // A pod's template with one container, which has the runs' volume mounted under the name "runs".
  Json pod;
  std::string coordinator;  // Its address.
  bool insecure = false;
};

// Each object has these labels. The second is the same for all of one start of an experiment, and
// the third is a team's name.
inline constexpr char kOwnerLabel[] = "dreamweir/owner", kRunLabel[] = "dreamweir/run",
                      kTeamLabel[] = "dreamweir/team";

// Short and plain, whatever the experiment is called.
std::string RunName(const Installation& installation, const v1::ExperimentStatus& status);
// "actor", "dream-learner"
std::string WorkerGroupName(v1::Role role, bool dream);

// One for each team that has workers. InvalidArgument begins with the key at fault.
absl::StatusOr<std::vector<Json>> StatefulSets(const Installation& installation,
                                               const v1::ExperimentSpec& spec,
                                               const v1::ExperimentStatus& status);

// With the defaults, also if the experiment has no such section.
v1::ClusterSpec ClusterOf(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::coordinator::kubernetes
