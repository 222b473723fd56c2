// The first learner rank does several things beside its updates. Each of them is a Hook.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <string>

#include "common/formats/weights.h"
#include "common/telemetry/metrics.h"
#include "dreamweir/v1/coordinator.pb.h"
#include "dreamweir/v1/weights.pb.h"

namespace dreamweir::learner {

// Summarizes the updates since the previous summary, which is empty if there were none.
struct UpdateStats {
  int64_t updates = 0;
  int64_t skipped = 0;  // These changed nothing, since their gradients were not finite.
  std::map<std::string, double> means;
};

// Says how far a loop has come. The counters go on across resumes.
struct Progress {
  int64_t updates = 0;
  int64_t steps = 0;  // The loop's own actors took these, so they equal one of the next two.
  int64_t env_steps = 0;
  int64_t dream_steps = 0;
  // Reading metrics waits for the device, so they come only every few seconds, and at the end.
  UpdateStats stats;
  std::string stop_reason;  // It is empty until the end.
  bool is_exiting = false;  // The process is about to exit, and will serve no more weights.
};

// Each of the trainer's sets of tensors includes the one before it.
enum class WeightSet { kPolicy, kModel, kState };

// Gives hooks what they need of the learner's process. Only Report and Warn are thread-safe.
class HookContext {
 public:
  virtual ~HookContext() = default;

  virtual Arrays CopyWeights(WeightSet set) const = 0;
  virtual void Publish(v1::Topic topic, Weights weights) = 0;
  virtual void Report(const v1::Report& report) = 0;
  virtual void Warn(const std::string& warning) = 0;
  // Returns how long the writing of so many bytes may take, and allows the process that time.
  virtual absl::Duration ExpectWritesOf(int64_t bytes) = 0;
  virtual telemetry::Metrics& metrics() = 0;

  // Returns a copy of the weights with the counters of `progress`, or OutOfRange if one of them is
  // not finite. Hooks copy only through it and Send(), so diverged weights never leave the learner.
  absl::StatusOr<Weights> Snapshot(WeightSet set, const Progress& progress) const;
  // Publishes such a copy. A context may leave that to another thread, and report its error later.
  virtual absl::Status Send(v1::Topic topic, WeightSet set, const Progress& progress);

 protected:
  // Returns weights that have the counters of `progress`, and no arrays.
  static Weights Labelled(const Progress& progress);
};

// All calls come from the training thread, and an error ends the training.
class Hook {
 public:
  virtual ~Hook() = default;

  virtual absl::Status OnStart(const Progress& /*progress*/) { return absl::OkStatus(); }
  // This is also called, with the same count of updates, while the learner waits for rows.
  virtual absl::Status AfterUpdate(const Progress& progress) = 0;
  virtual absl::Status OnFinish(const Progress& /*progress*/) { return absl::OkStatus(); }
};

}  // namespace dreamweir::learner
