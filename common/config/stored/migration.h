// Migrates stored settings of version 1. They lack the keys that were added later, and an export or
// a converted model may leave any key to the defaults of that version.
#pragma once

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

inline constexpr int kFirstSettingsVersion = 1;

inline bool IsFirstVersion(const v1::ExperimentSpec& spec) {
  return spec.settings_version() == kFirstSettingsVersion;
}

// Gives each unset key whose default has changed since version 1, or which did not exist then, the
// value that reproduces version 1.
void FillFirstVersion(v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
