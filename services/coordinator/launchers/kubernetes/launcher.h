#pragma once

#include "services/coordinator/launchers/kubernetes/manifests.h"
#include "services/coordinator/launchers/launcher.h"

namespace dreamweir::coordinator::kubernetes {

// Returns a launcher that creates pods, or adopts an earlier coordinator's, and watches them.
// Kubernetes places the pods and restarts their containers. `api` and `installation` must outlive
// it.
std::unique_ptr<Launcher> MakeLauncher(const Api& api, const Installation& installation,
                                       const v1::ExperimentSpec& spec, config::EnvFacts env,
                                       const v1::ExperimentStatus& status, bool takes_over);

}  // namespace dreamweir::coordinator::kubernetes
