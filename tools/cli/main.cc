// The client. It does not link LibTorch, so that it starts in milliseconds.
#include <absl/strings/str_replace.h>

#include <iostream>

#include "common/base/logging.h"
#include "common/base/status.h"
#include "common/config/checks/budget.h"
#include "common/config/checks/validation.h"
#include "common/config/resources/memory.h"
#include "common/config/schema/reference.h"
#include "common/config/yaml/writer.h"
#include "common/data/space_proto.h"
#include "common/formats/spawns.h"
#include "common/rpc/credentials.h"
#include "tools/cli/commands.h"
#include "tools/cli/local_experiment.h"

namespace dreamweir::cli {
namespace {

absl::Status Check(const Options& options) {
  if (options.reference) {
    std::cout << config::ReferencePage();
    return absl::OkStatus();
  }
  if (options.config.empty() && options.overrides.empty())
    return InvalidArgument("check needs a CONFIG, settings or --reference");
  DW_ASSIGN_OR_RETURN(const LocalExperiment local, LoadLocally(options));
  const auto& [spec, env] = local;
  absl::Status here = config::CheckRunsHere(spec, env);
  if (!spec.dream().spawn().empty()) here.Update(ReadSpawns(spec.dream(), env.spaces).status());
  const std::string facts = ExplainSpaces(env.spaces) + "\n" + config::DescribeMemory(spec, env);
  // Either way, standard output can be read back as the experiment.
  if (options.json) {
    std::cout << config::ToJson(spec);
    std::cerr << facts << '\n';
  } else {
    std::cout << config::ToYaml(spec) << "\n# "
              << absl::StrReplaceAll(facts, {{"\n", "\n# "}, {"\r", " "}}) << '\n';
  }
  if (const auto warning = config::DescribeShortBudget(spec))
    std::cerr << "warning: " << *warning << '\n';
  if (!here.ok()) std::cerr << "warning: train would refuse it here: " << here.message() << '\n';
  return absl::OkStatus();
}

// A researcher's credentials, which have no key, are for a coordinator elsewhere. What these
// commands start talks only on loopback.
absl::Status ChooseCredentials(Command command) {
  DW_ASSIGN_OR_RETURN(const auto credentials, rpc::ReadCredentials());
  const bool is_local = command < Command::kServe || command > Command::kDelete;
  if (is_local && credentials && !credentials->can_serve()) rpc::DropCredentials();
  return absl::OkStatus();
}

absl::Status Run(const Options& options, std::vector<std::string> arguments) {
  DW_RETURN_IF_ERROR(ChooseCredentials(options.command));
  switch (options.command) {
    case Command::kTrain:
      return Train(options);
    case Command::kCheck:
      return Check(options);
    case Command::kServe:
      return Serve(options);
    case Command::kSubmit:
      return Submit(options);
    case Command::kList:
      return List(options);
    case Command::kStatus:
      return Status(options);
    case Command::kWatch:
      return Watch(options);
    case Command::kLogs:
      return Logs(options);
    case Command::kStop:
      return Stop(options);
    case Command::kResume:
      return Resume(options);
    case Command::kScale:
      return Scale(options);
    case Command::kDelete:
      return Delete(options);
    case Command::kBenchReplay:
      return BenchReplay(options);
    case Command::kBenchEnv:
      return BenchEnv(options);
    case Command::kFetch:
      return Fetch(options);
    case Command::kDatasetExport:
      return ExportDataset(options);
    case Command::kDatasetImport:
      return ImportDataset(options);
    case Command::kExport:
    case Command::kDoctor:
    case Command::kEvaluate:
    case Command::kPlay:
    case Command::kBenchLearner:
    case Command::kBenchLaunches:
    case Command::kBenchDream:
    case Command::kBenchRetrieval:
    case Command::kPredict:
      break;
  }
  arguments[0] = SiblingProgram("dreamweir-model");
  return Execute(arguments);
}

int Main(int argc, char** argv) {
  Options options;
  if (const auto code = ParseOptions(argc, argv, options)) return *code;
  InitLogging("dreamweir");
  return ReportOutcome(CatchExceptions([&] { return Run(options, {argv, argv + argc}); }));
}

}  // namespace
}  // namespace dreamweir::cli

int main(int argc, char** argv) { return dreamweir::cli::Main(argc, argv); }
