#include "tools/cli/commands/commands.h"

#include "tools/cli/model_commands.h"

namespace dreamweir::cli {
namespace {

Command InPython(CommandName name) {
  return {.name = name, .uses_coordinator = true, .is_python = true};
}

}  // namespace

std::vector<Command> ClientCommands() {
  return {kTrain,
          kSweep,
          kCheck,
          {kDoctorName},
          kServe,
          kSubmit,
          kList,
          kStatus,
          kWatch,
          kLogs,
          kStop,
          kResume,
          kScale,
          kDelete,
          kFetch,
          InPython({"compare", "Compare runs over their seeds, as a table and a plot"}),
          InPython({"web", "Show runs in a browser"}),
          InPython({"track", "Send runs' metrics to MLflow or Weights & Biases"}),
          {kEvaluateName},
          {kExportName},
          {kPlayName},
          {kPredictName},
          kDatasetExport,
          kDatasetImport,
          {kBenchLearnerName},
          {kBenchLaunchesName},
          {kBenchDreamName},
          {kBenchRetrievalName},
          kBenchReplay,
          kBenchEnv};
}

}  // namespace dreamweir::cli
