// The commands that need a model. The client executes this program with its own command line.
#include "tools/model/commands/commands.h"

namespace dreamweir::cli {
namespace {

int Main(int argc, char** argv) {
  const Command commands[] = {kDoctor,       kEvaluate,      kExport,     kPlay,          kPredict,
                              kBenchLearner, kBenchLaunches, kBenchDream, kBenchRetrieval};
  return RunCommandLine(commands, argc, argv);
}

}  // namespace
}  // namespace dreamweir::cli

int main(int argc, char** argv) { return dreamweir::cli::Main(argc, argv); }
