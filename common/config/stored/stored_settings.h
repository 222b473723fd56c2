// Reads and writes a run's config.yaml and spaces.json. Each has a backup, which is used if the
// file is damaged.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "common/data/space.h"
#include "common/formats/encoder_file.h"
#include "common/run/run_directory.h"
#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

// Says why settings are read. A config.yaml that is complete but invalid may be the user's edit, so
// kResuming returns an error for it where kReading falls back to the backup.
enum class Purpose { kReading, kResuming };

// These log a warning when they use the backup. Without a sound backup, ReadStoredSettings returns
// the file as it is, for its parser to say what is wrong, and ReadStoredSpaces returns DataLoss.
absl::StatusOr<std::string> ReadStoredSettings(const RunDirectory& run, Purpose purpose);
absl::StatusOr<Spaces> ReadStoredSpaces(const RunDirectory& run);

// Writes config.yaml and its backup. An existing config.yaml that does not parse may be the user's
// edit, so it is kept as config.yaml.damaged.
absl::Status WriteStoredSettings(const RunDirectory& run, const v1::ExperimentSpec& spec);
absl::Status WriteStoredSpaces(const RunDirectory& run, const Spaces& spaces);

inline bool HoldsEncoder(const RunDirectory& run) {
  return Exists(run.encoder()) || Exists(run.backup().encoder());
}
// Reads the user's encoder of a run, or its copy if that is damaged.
absl::StatusOr<SharedEncoder> ReadStoredEncoder(const RunDirectory& run);
// Writes both.
absl::Status WriteStoredEncoder(const RunDirectory& run, const UserEncoder& encoder);

}  // namespace dreamweir::config
