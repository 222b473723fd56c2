#pragma once

#include <absl/status/status.h>
#include <spdlog/fwd.h>

#include <string>

#include "common/base/files.h"

namespace dreamweir {

// Sends spdlog's messages to standard error, labelled with `name`. The environment variable
// SPDLOG_LEVEL sets the level.
void InitLogging(const std::string& name);

// Makes `logger` append its messages to `file` too.
absl::Status AlsoLogTo(const Path& file, spdlog::logger& logger);

}  // namespace dreamweir
