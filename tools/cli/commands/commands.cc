#include "tools/cli/commands/commands.h"

#include "tools/cli/model_commands.h"

namespace dreamweir::cli {

std::vector<Command> ClientCommands() {
  return {kTrain,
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
