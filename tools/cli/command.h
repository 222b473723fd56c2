// A command of `dreamweir`. Each has a file of its own in commands/, with its own options.
#pragma once

#include <absl/status/status.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include "common/base/process.h"

namespace dreamweir::cli {

// Carries out a command whose options have been parsed, and prints its result to standard output.
using Action = std::function<absl::Status()>;

struct CommandName {
  std::string_view words;  // A command within a group has two, as in "bench env".
  std::string_view summary;
};

struct Command {
  CommandName name;
  std::string_view example;  // These are the words after "dreamweir".
  // Adds the options to the command's parser. It is null for a command of dreamweir-model, which
  // the client only lists and passes on.
  Action (*declare)(CLI::App& app) = nullptr;
  // A researcher's credentials, which have no key, are for a coordinator elsewhere. Any other
  // command drops them, since what it starts talks only on loopback.
  bool uses_coordinator = false;
  // The Python package carries it out, and the client only lists it and passes it on.
  bool is_python = false;
};

// Serves as Command::declare for `Options` that have a method Declare(CLI::App&).
template <typename Options, absl::Status (*run)(const Options&)>
Action Bind(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  options->Declare(app);
  return [options] { return run(*options); };
}

struct Invocation {
  const Command* command;
  Action action;
};

// Returns an exit code if it has printed the help or an error instead.
std::variant<Invocation, ExitCode> ParseCommandLine(std::span<const Command> commands,
                                                    std::vector<std::string> arguments);

// Is the whole of a program's main().
int RunCommandLine(std::span<const Command> commands, int argc, char** argv);

}  // namespace dreamweir::cli
