#pragma once

#include <optional>
#include <set>

#include "common/rpc/credentials.h"
#include "dreamweir/v1/coordinator.pb.h"
#include "services/coordinator/launchers/kubernetes/api.h"

namespace dreamweir::coordinator::kubernetes {

// Holds the Helm chart's settings for workers, from a ConfigMap that also owns their objects.
struct Installation {
  static absl::StatusOr<Installation> Read(const Api& api, const std::string& config_map);

  // Returns a short name for one start that Kubernetes accepts, whatever the experiment is called.
  // It is also the name of the Secret with the workers' credentials.
  std::string RunName(const v1::ExperimentStatus& status) const;
  // Returns whether an experiment would get at others' credentials or files through the object.
  // `kind` is secret, claim, written_claim or service_account.
  bool IsReserved(const std::string& kind, const std::string& object) const;
  Json OwnerReferences() const;

  std::string name, uid;
  // This is a pod template with one container. Its volume "runs" has the run directories.
  Json pod;
  int gpus_per_node = 0;
  std::string queue;
  std::set<std::string> reserved;  // Each is KIND/NAME.

  std::string coordinator;  // Workers call the coordinator at this address.
  std::optional<rpc::Credentials> credentials;
  bool insecure = false;
};

// Each pod has these labels: the installation's uid, the RunName, a name such as "dream-learner",
// and the name of its first worker.
inline constexpr char kOwnerLabel[] = "dreamweir/owner", kRunLabel[] = "dreamweir/run",
                      kTeamLabel[] = "dreamweir/team", kWorkerLabel[] = "dreamweir/worker";

// These are Kueue's, for a group of plain pods.
inline constexpr char kQueueLabel[] = "kueue.x-k8s.io/queue-name",
                      kGroupLabel[] = "kueue.x-k8s.io/pod-group-name",
                      kManagedLabel[] = "kueue.x-k8s.io/managed",
                      kGroupSizeAnnotation[] = "kueue.x-k8s.io/pod-group-total-count";

}  // namespace dreamweir::coordinator::kubernetes
