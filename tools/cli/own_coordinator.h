// What `train` and `sweep` need to run experiments on this machine.
#pragma once

#include <string>
#include <vector>

#include "common/base/process.h"

namespace dreamweir::cli {

// Makes a new directory in runs/, named after `name` and the time.
absl::StatusOr<Path> NewRunDirectory(const std::string& name);

// Waits a while for the workers of a coordinator that has died.
void AwaitOrphans();

// Owns a coordinator that lasts as long as one command.
class OwnCoordinator {
 public:
  // Returns once it listens, has ended, or has taken too long.
  static absl::StatusOr<OwnCoordinator> Start(const std::vector<std::string>& flags,
                                              const Path& log);

  // It is empty if the coordinator did not come to listen.
  const std::string& address() const { return address_; }
  bool HasEnded() { return process_.Poll().has_value(); }

  // Asks it to end and waits a while, and then kills it if `is_lost`. Returns a sentence on its
  // fate.
  std::string Close(bool is_lost);

 private:
  OwnCoordinator(ChildProcess process, Path log)
      : process_(std::move(process)), log_(std::move(log)) {}

  ChildProcess process_;
  Path log_;
  std::string address_;
};

}  // namespace dreamweir::cli
