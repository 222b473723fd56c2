// Checks an experiment before it is queued, and again when it starts.
#pragma once

#include <optional>

#include "common/config/resources/memory.h"
#include "common/formats/encoder_file.h"
#include "common/run/run_directory.h"
#include "dreamweir/v1/stored.pb.h"

namespace dreamweir::coordinator {

// Returns the status of the run in `run`, or an empty one if there is no run yet. Fails if that run
// cannot be resumed with the experiment's settings. With `sees_inputs`, it also checks that the
// experiment fits this machine, and the files that workers will read.
absl::StatusOr<v1::ExperimentStatus> Admit(const v1::StoredExperiment& experiment,
                                           const RunDirectory& run, bool sees_inputs);

// Returns the user's encoder that the experiment trains, or null if it names none. That is the one
// that `run` has checkpoints of; or else the `given` one, the one that `run` has stored, or a new
// export. `env` is empty if only the experiment's own image can make its environment.
absl::StatusOr<SharedEncoder> ChooseEncoder(const v1::ExperimentSpec& spec,
                                            const config::EnvFacts& env, SharedEncoder given,
                                            const std::optional<RunDirectory>& run,
                                            bool may_run_code);

// Returns whether starting its environment would run code, or call a server, that it names.
bool NamesCode(const v1::ExperimentSpec& spec);

// Returns what is known of its environment, which may be nothing.
config::EnvFacts FactsOf(const v1::StoredExperiment& experiment);

// Returns the bytes that its workers are expected to take, if they run on this machine.
double MemoryOf(const v1::StoredExperiment& experiment);

// Refuses spaces other than those that the run's checkpoints were made with.
absl::Status CheckSpacesOfRun(const v1::Spaces& spaces, const RunDirectory& run);

}  // namespace dreamweir::coordinator
