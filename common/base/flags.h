#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "common/base/process.h"

namespace dreamweir {

// Nothing if the program should go on. Else it has printed the help or an error, and should exit.
inline std::optional<ExitCode> ParseFlags(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitBadInput;
  }
}

}  // namespace dreamweir
