#pragma once

#include <string>

namespace dreamweir::config {

// docs/configuration.md: every key, from the schema.
std::string ReferencePage();

}  // namespace dreamweir::config
