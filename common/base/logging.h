#pragma once

#include <string>

namespace dreamweir {

// Sends spdlog's messages to standard error, under `name`. SPDLOG_LEVEL sets the level.
void InitLogging(const std::string& name);

}  // namespace dreamweir
