#pragma once

#include "services/coordinator/launchers/kubernetes/manifests.h"
#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator::kubernetes {

// Returns a launcher that creates StatefulSets, or adopts an earlier coordinator's, and watches
// their pods. Kubernetes places and restarts the pods. `api` must outlive the launcher.
std::unique_ptr<Launcher> MakeLauncher(const Api& api, const Installation& installation,
                                       const v1::ExperimentSpec& spec,
                                       const v1::ExperimentStatus& status);

// Deletes the installation's StatefulSets, except those of experiments that have not ended. It
// calls `list` for the experiments after it has listed the sets.
absl::Status Sweep(const Api& api, const Installation& installation,
                   const std::function<std::vector<v1::ExperimentStatus>()>& list);

}  // namespace dreamweir::coordinator::kubernetes
