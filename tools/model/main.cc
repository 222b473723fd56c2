// The commands that need a model. The client executes this program with its own command line.
#include <cstdio>
#include <cstdlib>

#include "common/base/logging.h"
#include "common/base/status.h"
#include "tools/model/commands.h"

namespace dreamweir::cli {
namespace {

int Main(int argc, char** argv) {
  Options options;
  if (const auto code = ParseOptions(argc, argv, options)) return *code;
  InitLogging("dreamweir");
  const int code = ReportOutcome(CatchExceptions([&] {
    if (options.command == Command::kEvaluate) return Evaluate(options);
    if (options.command == Command::kExport) return Export(options);
    if (options.command == Command::kDoctor) return Doctor(options);
    if (options.command == Command::kPlay) return Play(options);
    if (options.command == Command::kBenchLearner) return BenchLearner(options);
    if (options.command == Command::kBenchLaunches) return BenchLaunches(options);
    if (options.command == Command::kBenchDream) return BenchDream(options);
    if (options.command == Command::kBenchRetrieval) return BenchRetrieval(options);
    if (options.command == Command::kPredict) return Predict(options);
    return InvalidArgument(
        "dreamweir-model runs only evaluate, export, play, predict, doctor and bench; use "
        "dreamweir");
  }));
  if (!options.kernels) return code;
  // LibTorch's profiler leaves a thread that races with the static destructors for the heap.
  std::fflush(nullptr);
  std::_Exit(code);
}

}  // namespace
}  // namespace dreamweir::cli

int main(int argc, char** argv) { return dreamweir::cli::Main(argc, argv); }
