// The one migration of stored settings. Those of version 1 lack the keys that came later, and an
// export or a converted model may leave any key to the defaults of its day.
#pragma once

#include "dreamweir/v1/experiment.pb.h"

namespace dreamweir::config {

inline constexpr int kFirstSettingsVersion = 1;

inline bool IsFirstVersion(const v1::ExperimentSpec& spec) {
  return spec.settings_version() == kFirstSettingsVersion;
}

// Gives each unset key whose default has changed since version 1, or which did not exist then, the
// value that has the behaviour of version 1.
void FillFirstVersion(v1::ExperimentSpec& spec);

}  // namespace dreamweir::config
