#pragma once

#include "services/coordinator/launchers/kubernetes/manifests.h"
#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator::kubernetes {

// Makes StatefulSets, or takes those that an earlier coordinator made, and watches their pods.
// Kubernetes places and restarts them. `api` must outlive it.
std::unique_ptr<Launcher> MakeLauncher(const Api& api, const Installation& installation,
                                       const v1::ExperimentSpec& spec,
                                       const v1::ExperimentStatus& status);

// Deletes the installation's StatefulSets, but for those of the experiments that `list` gives as
// running once the sets have been found.
absl::Status Sweep(const Api& api, const Installation& installation,
                   const std::function<std::vector<v1::ExperimentStatus>()>& list);

}  // namespace dreamweir::coordinator::kubernetes
