// A run's config.yaml and spaces.json, each of which has a copy that stands in if it is damaged.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/data/space.h"
#include "common/run/run_directory.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// A config.yaml that is whole but wrong may be somebody's edit, which a resume must not pass over.
enum class Purpose { kReading, kResuming };

// These log a warning when they take the copy. Without a sound one, the first returns the file as
// it is, for its reader to say what is wrong, and the second returns DataLoss.
absl::StatusOr<std::string> ReadStoredSettings(const RunDirectory& run, Purpose purpose);
absl::StatusOr<Spaces> ReadStoredSpaces(const RunDirectory& run);

// A config.yaml that cannot be read may be somebody's edit, so it is kept as config.yaml.damaged.
absl::Status WriteStoredSettings(const RunDirectory& run, const v1::ExperimentSpec& spec);
absl::Status WriteStoredSpaces(const RunDirectory& run, const Spaces& spaces);

}  // namespace dreamweir::config
