// Statuses, for people.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/waiting.h"
#include "dreamweir/v1/coordinator.pb.h"

namespace dreamweir::cli {

// Returns whether standard error is a terminal that can redraw a line.
bool ShowsOnTerminal();

// Shows progress on standard error: a bar that redraws itself on a terminal, else a line at times.
class ProgressDisplay {
 public:
  ~ProgressDisplay() { Erase(); }

  void Show(const v1::ExperimentStatus& status);
  // Only the devices, restarts and warnings that it has not told yet.
  void Warn(const v1::ExperimentStatus& status);

 private:
  void Erase() const;

  bool terminal_ = ShowsOnTerminal();
  Every line_{absl::Seconds(5)};
  std::map<std::string, int> restarts_;  // Told so far, by worker.
  std::set<std::string> devices_;
  int warnings_ = 0;
};

// Shows the progress of many runs on standard error, and tells each warning and each end once.
class SweepDisplay {
 public:
  ~SweepDisplay();

  // `total` includes the runs that are yet to be submitted.
  void Show(const v1::ListResponse& list, size_t total);
  void Say(const std::string& line);

 private:
  void Erase();

  bool terminal_ = ShowsOnTerminal();
  Every line_{absl::Seconds(15)};
  size_t lines_ = 0;  // So many are on the terminal, to be redrawn.
  std::set<std::string> told_;
};

// The state, the figures, where the files are, and the workers if it is live.
std::string Describe(const v1::ExperimentStatus& status);

std::string Tabulate(const v1::ListResponse& list);

}  // namespace dreamweir::cli
