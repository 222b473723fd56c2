#include "tools/cli/command.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "common/base/flags.h"
#include "common/base/logging.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/envs/remote/python_command.h"
#include "common/rpc/credentials.h"

namespace dreamweir::cli {
namespace {

constexpr CommandName kGroups[] = {{"dataset", "Move episodes out and in"},
                                   {"bench", "Measure speed"}};

std::vector<std::string> WordsOf(const Command& command) {
  return absl::StrSplit(command.name.words, ' ');
}

void ShowExample(CLI::App& app, std::string_view example) {
  if (!example.empty()) app.footer(absl::StrCat("Example:\n  dreamweir ", example));
}

// Adds the command's group too, if it is the first of that.
CLI::App& AddParser(CLI::App& app, const Command& command) {
  const std::vector<std::string> words = WordsOf(command);
  CLI::App* parent = words.size() == 1 ? &app : app.get_subcommand_no_throw(words[0]);
  if (parent == nullptr) {
    const CommandName* group = std::ranges::find(kGroups, words[0], &CommandName::words);
    if (group == std::end(kGroups)) throw std::logic_error(words[0] + " is no group of commands");
    parent = app.add_subcommand(words[0], std::string(group->summary))->require_subcommand(1);
  }
  if (parent != &app) ShowExample(*parent, command.example);
  CLI::App& parser = *parent->add_subcommand(words.back(), std::string(command.name.summary));
  ShowExample(parser, command.example);
  return parser;
}

bool IsNamedBy(const Command& command, const std::vector<std::string>& arguments) {
  const std::vector<std::string> words = WordsOf(command);
  return arguments.size() > words.size() &&
         std::equal(words.begin(), words.end(), arguments.begin() + 1);
}

absl::Status Run(const Invocation& invocation) {
  DW_ASSIGN_OR_RETURN(const auto credentials, rpc::ReadCredentials());
  if (!invocation.command->uses_coordinator && credentials && !credentials->can_serve())
    rpc::DropCredentials();
  return invocation.action();
}

}  // namespace

std::variant<Invocation, ExitCode> ParseCommandLine(std::span<const Command> commands,
                                                    std::vector<std::string> arguments) {
  for (const Command& command : commands) {
    if (command.declare != nullptr || !IsNamedBy(command, arguments)) continue;
    if (command.is_python) {
      arguments.erase(arguments.begin());
      return Invocation{&command, [arguments]() -> absl::Status {
                          DW_ASSIGN_OR_RETURN(const auto python, envs::PythonCommand(arguments));
                          return Execute(python);
                        }};
    }
    arguments[0] = SiblingProgram("dreamweir-model");
    return Invocation{&command, [arguments] { return Execute(arguments); }};
  }

  CLI::App app(
      "Dreamweir trains reinforcement-learning agents with separate actor, replay and "
      "learner processes.",
      "dreamweir");
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", "dreamweir " + std::string(kVersion));
  app.require_subcommand(1);
  std::vector<std::pair<const CLI::App*, Invocation>> parsers;
  for (const Command& command : commands) {
    CLI::App& parser = AddParser(app, command);
    if (command.declare != nullptr)
      parsers.push_back({&parser, {&command, command.declare(parser)}});
  }
  ShowExample(app, "train configs/cartpole.yaml");

  if (arguments.size() < 2) {
    std::cerr << app.help();
    return kExitBadInput;
  }
  const std::string& first = arguments[1];
  if (!first.starts_with('-') && app.get_subcommand_no_throw(first) == nullptr) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    std::cerr << "error: " << first << " is not a command; " << Suggest(first, names) << '\n';
    return kExitBadInput;
  }
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());
  if (const auto code = ParseFlags(app, static_cast<int>(argv.size()), argv.data())) return *code;
  for (auto& [parser, invocation] : parsers) {
    if (parser->parsed()) return std::move(invocation);
  }
  std::cerr << "error: the command must come before its options\n";
  return kExitBadInput;
}

int RunCommandLine(std::span<const Command> commands, int argc, char** argv) {
  const auto parsed = ParseCommandLine(commands, {argv, argv + argc});
  if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
  InitLogging("dreamweir");
  return ReportOutcome(CatchExceptions([&] { return Run(std::get<Invocation>(parsed)); }));
}

}  // namespace dreamweir::cli
