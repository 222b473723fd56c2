#pragma once

#include <optional>
#include <string>

#include "services/coordinator/launchers/kubernetes/api.h"

namespace dreamweir::coordinator::kubernetes {

// Summarizes what Kubernetes reports of a pod and of the container with its workers.
struct Pod {
  static Pod Read(const Json& object);

  std::string name, uid;
  std::string run, worker;  // These are its labels.
  std::string group;        // This is the name of its Workload, if it is in a queue.
  int group_size = 0;
  std::string node;
  bool is_gated = false;  // A queue keeps it from the scheduler.
  // This says why it is being taken away, if it is. Its workers may still be saving their work.
  std::optional<std::string> disruption;
  bool has_filled_disk = false;  // The kubelet has evicted it for that.
  bool is_deleted = false;
  // Its grace period has passed, and its node has not confirmed its end.
  bool is_overdue = false;
  // Only a finalizer keeps its object.
  bool is_gone = false;
  int endings = 0;       // Its container has ended this many times.
  std::string ending;    // This says how it last ended, in words that follow a worker's name.
  std::string obstacle;  // This says what it waits for, unless it runs.
};

}  // namespace dreamweir::coordinator::kubernetes
