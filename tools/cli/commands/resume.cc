#include "common/run/run_directory.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/target.h"

namespace dreamweir::cli {
namespace {

struct ResumeOptions : ExperimentOptions {
  void Declare(CLI::App& app) {
    ExperimentOptions::Declare(app, "An experiment's id");
    AddOverrides(app, overrides);
  }

  std::vector<std::string> overrides;
};

absl::Status Resume(const ResumeOptions& options) {
  if (options.experiment.find('/') != std::string::npos) {
    return InvalidArgument("resume takes an id; for a directory, run: dreamweir train ",
                           RunDirectory(options.experiment).config().string(), " --run-dir ",
                           options.experiment);
  }
  DW_ASSIGN_OR_RETURN(const Connection connection, Connect(options.coordinator));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentStatus status,
                      connection.Resume(options.experiment, options.overrides, StopOnSignals()));
  PrintStarted(status, options.json);
  return absl::OkStatus();
}

}  // namespace

const Command kResume = {.name = {"resume", "Start an ended experiment again, from its checkpoint"},
                         .example = "resume cartpole-1 stop.env_steps=100000",
                         .declare = Bind<ResumeOptions, Resume>,
                         .uses_coordinator = true};

}  // namespace dreamweir::cli
