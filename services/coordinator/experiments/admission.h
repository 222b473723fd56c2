// What is checked of an experiment before it may wait for its turn, and again when that comes.
#pragma once

#include "common/run/run_directory.h"
#include "dreamweir/v1/stored.pb.h"

namespace dreamweir::coordinator {

// The figures that the run in the experiment's directory, `run`, has reached, if it may be resumed
// with its spec; zeros if there is none. With `sees_inputs`, also checks the files that workers
// will read.
absl::StatusOr<v1::ExperimentStatus> Admit(const v1::StoredExperiment& experiment,
                                           const RunDirectory& run, bool sees_inputs);

// Returns the bytes that its workers are expected to take, if they run on this machine.
double MemoryOf(const v1::StoredExperiment& experiment);

// Refuses spaces other than those that the run's checkpoints were made with.
absl::Status CheckSpacesOfRun(const v1::Spaces& spaces, const RunDirectory& run);

}  // namespace dreamweir::coordinator
