#include <iostream>

#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/display.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct ListOptions {
  void Declare(CLI::App& app) {
    AddCoordinator(app, coordinator);
    AddJsonFlag(app, json);
  }

  std::string coordinator;
  bool json = false;
};

absl::Status List(const ListOptions& options) {
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  DW_ASSIGN_OR_RETURN(
      const v1::ListResponse list,
      connection.peer().CallOnce(&Connection::Stub::List, v1::ListRequest(), StopOnSignals()));
  Json json = Json::array();
  for (const v1::ExperimentStatus& status : list.experiments())
    json.push_back(StatusToJson(status));
  std::cout << (options.json ? FormatJson(json) : Tabulate(list));
  return absl::OkStatus();
}

}  // namespace

const Command kList = {.name = {"list", "List a coordinator's experiments"},
                       .example = "list",
                       .declare = Bind<ListOptions, List>,
                       .uses_coordinator = true};

}  // namespace dreamweir::cli
