#pragma once

#include <vector>

#include "tools/cli/command.h"

namespace dreamweir::cli {

extern const Command kTrain;
extern const Command kSweep;
extern const Command kCheck;
extern const Command kServe;
extern const Command kSubmit;
extern const Command kList;
extern const Command kStatus;
extern const Command kWatch;
extern const Command kLogs;
extern const Command kStop;
extern const Command kResume;
extern const Command kScale;
extern const Command kDelete;
extern const Command kFetch;
extern const Command kDatasetExport;
extern const Command kDatasetImport;
extern const Command kBenchReplay;
extern const Command kBenchEnv;

// Returns all commands of the client, in the order of its help.
std::vector<Command> ClientCommands();

}  // namespace dreamweir::cli
