#include <iostream>

#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/display.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct ListOptions {
  void Declare(CLI::App& app) {
    app.add_option("DIR", directories,
                   "List the runs in these directories, and not a coordinator's");
    AddCoordinator(app, coordinator);
    AddJsonFlag(app, json);
  }

  std::vector<std::string> directories;
  std::string coordinator;
  bool json = false;
};

void AddRunsIn(const Path& directory, v1::ListResponse& list) {
  if (!RunDirectory(directory).CheckHoldsRun().ok()) {
    for (const Path& path : ListDirectory(directory)) {
      if (!path.filename().string().starts_with('.') && is_directory(path) &&
          (!is_symlink(path) || RunDirectory(path).CheckHoldsRun().ok()))
        AddRunsIn(path, list);
    }
    return;
  }
  Connection::Outcome status = StatusOfDirectory(directory);
  if (!status.ok()) {
    std::cerr << "warning: passing over " << directory.string() << ": " << status.status().message()
              << '\n';
    return;
  }
  status->set_id(directory);
  *list.add_experiments() = *std::move(status);
}

absl::StatusOr<v1::ListResponse> Find(const ListOptions& options) {
  if (options.directories.empty()) {
    DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
    return connection.List(StopOnSignals());
  }
  v1::ListResponse list;
  for (const std::string& directory : options.directories) {
    if (!Exists(directory)) return absl::NotFoundError(directory + " does not exist");
    AddRunsIn(directory, list);
  }
  return list;
}

absl::Status List(const ListOptions& options) {
  DW_ASSIGN_OR_RETURN(const v1::ListResponse list, Find(options));
  Json json = Json::array();
  for (const v1::ExperimentStatus& status : list.experiments())
    json.push_back(StatusToJson(status));
  std::cout << (options.json ? FormatJson(json) : Tabulate(list));
  return absl::OkStatus();
}

}  // namespace

const Command kList = {.name = {"list", "List a coordinator's experiments, or a directory's runs"},
                       .example = "list",
                       .declare = Bind<ListOptions, List>,
                       .uses_coordinator = true};

}  // namespace dreamweir::cli
