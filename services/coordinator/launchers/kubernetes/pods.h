#pragma once

#include <string>

#include "services/coordinator/launchers/kubernetes/api.h"

namespace dreamweir::coordinator::kubernetes {

// Summarizes what Kubernetes reports of a pod and its one container.
struct Pod {
  static Pod Read(const Json& object);

  std::string name, uid;
  std::string worker;  // This is a worker's name, such as "actor-1".
  bool scheduled = false;
  int endings = 0;       // Its container has ended this many times.
  std::string ending;    // This says how it last ended, in words that follow a worker's name.
  std::string obstacle;  // This says what it waits for, unless it runs.
};

}  // namespace dreamweir::coordinator::kubernetes
