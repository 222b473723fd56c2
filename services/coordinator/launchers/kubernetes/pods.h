#pragma once

#include <string>

#include "services/coordinator/launchers/kubernetes/api.h"

namespace dreamweir::coordinator::kubernetes {

// What a pod's object says of its one container.
struct Pod {
  static Pod Read(const Json& object);

  std::string name, uid;
  std::string worker;  // "actor-1"
  bool scheduled = false;
  int endings = 0;       // Of its container.
  std::string ending;    // The last, in words that follow a worker's name.
  std::string obstacle;  // What it waits for, unless it runs.
};

}  // namespace dreamweir::coordinator::kubernetes
