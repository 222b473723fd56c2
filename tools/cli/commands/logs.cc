#include <absl/strings/str_split.h>

#include <iostream>

#include "common/run/summary.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct LogsOptions : ExperimentOptions {
  void Declare(CLI::App& app) {
    ExperimentOptions::Declare(app);
    app.add_option("--worker", worker, "Only those whose name starts with this, such as actor-1");
    app.add_flag("-f,--follow", follow, "Go on until the experiment ends");
  }

  std::string worker;
  bool follow = false;
};

void PrintLines(const v1::ReadLogsResponse& lines, bool json) {
  for (const std::string_view line : absl::StrSplit(lines.text(), '\n', absl::SkipEmpty())) {
    if (json) {
      std::cout << FormatJson({{"worker", lines.worker()}, {"line", line}}, /*indent=*/-1);
    } else {
      std::cout << lines.worker() << " | " << line << '\n';
    }
  }
  std::cout.flush();
}

absl::Status Logs(const LogsOptions& options) {
  DW_ASSIGN_OR_RETURN(const Target target, Locate(options));
  v1::ReadLogsRequest request;
  request.set_id(target.id);
  request.set_worker(options.worker);
  request.set_follow(options.follow);
  return target.connection.peer().Read(&Connection::Stub::ReadLogs, request, StopOnSignals(),
                                       [&](const v1::ReadLogsResponse& lines) {
                                         PrintLines(lines, options.json);
                                         return absl::OkStatus();
                                       });
}

}  // namespace

const Command kLogs = {.name = {"logs", "Print an experiment's logs"},
                       .example = "logs cartpole-1 --worker learner --follow",
                       .declare = Bind<LogsOptions, Logs>,
                       .uses_coordinator = true};

}  // namespace dreamweir::cli
