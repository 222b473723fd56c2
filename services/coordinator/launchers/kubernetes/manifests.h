// Builds the Kubernetes objects for an experiment.
#pragma once

#include "services/coordinator/launchers/kubernetes/resources.h"

namespace dreamweir::coordinator::kubernetes {

struct PodPlan {
  std::vector<std::string> workers;  // These are names such as "learner-1".
  Json manifest;
};

// Describes all that one start of an experiment should have in the cluster.
struct RunPlan {
  std::string name;   // This is the RunName.
  std::string queue;  // It is empty if the pods go straight to the scheduler.
  Json secret;        // It is null without credentials.
  std::vector<PodPlan> pods;
};

// An InvalidArgument error begins with the key at fault.
absl::StatusOr<RunPlan> PlanRun(const Installation& installation, const v1::ExperimentSpec& spec,
                                const config::EnvFacts& env, const v1::ExperimentStatus& status);

// Returns the `cluster` section with its defaults, even if the experiment has no such section.
v1::ClusterSpec ClusterOf(const v1::ExperimentSpec& spec);

}  // namespace dreamweir::coordinator::kubernetes
