#pragma once

#include <string>

namespace dreamweir::config {

// Returns the text of docs/configuration.md, which lists every key of the schema.
std::string ReferencePage();

}  // namespace dreamweir::config
