#pragma once

#include <absl/time/time.h>

#include <string>

#include "dreamweir/v1/stored.pb.h"

namespace dreamweir::coordinator {

// Holds one worker's place in an experiment, and what is known of the process that fills it.
struct WorkerSlot {
  const v1::WorkerStatus& status() const { return stored.status(); }
  std::string name() const;
  bool is_learner() const { return status().role() == v1::ROLE_LEARNER; }
  bool leads() const { return is_learner() && status().index() == 0; }
  bool present() const { return status().pid() != 0; }
  bool registered() const { return stored.incarnation() != 0; }

  // Takes in a heartbeat that came `now`, and returns whether it changed what has to be stored.
  bool OnHeartbeat(const v1::HeartbeatRequest& beat, absl::Time now);
  // Forgets the process.
  void Vacate();

  v1::StoredWorker stored;
  absl::Time launched, heard;
  absl::Time joined = absl::InfinitePast();
  absl::Time uploaded = absl::InfinitePast();  // It was last seen uploading then, as the run ended.
  // Until it has registered, these are its processor time and when that last grew.
  double cpu_seconds = 0;
  absl::Time computed;
  bool left = false;  // It has sent its last heartbeat.
  std::string error;  // It reported this error at `failed_at`.
  bool fatal = false;
  absl::Time failed_at = absl::InfinitePast();
};

}  // namespace dreamweir::coordinator
