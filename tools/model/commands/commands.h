#pragma once

#include "tools/cli/model_commands.h"

namespace dreamweir::cli {

extern const Command kDoctor;
extern const Command kEvaluate;
extern const Command kExport;
extern const Command kPlay;
extern const Command kPredict;
extern const Command kBenchLearner;
extern const Command kBenchLaunches;
extern const Command kBenchDream;
extern const Command kBenchRetrieval;

}  // namespace dreamweir::cli
