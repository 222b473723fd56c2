#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "common/base/process.h"

namespace dreamweir {

// Parses the command line. Returns nullopt if the program should continue, or the code to exit with
// after printing the help or an error.
inline std::optional<ExitCode> ParseFlags(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitBadInput;
  }
}

}  // namespace dreamweir
