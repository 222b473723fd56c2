#include <absl/strings/str_replace.h>

#include <iostream>

#include "common/base/status.h"
#include "common/config/checks/budget.h"
#include "common/config/checks/validation.h"
#include "common/config/resources/memory.h"
#include "common/config/resources/speed.h"
#include "common/config/schema/reference.h"
#include "common/config/yaml/writer.h"
#include "common/formats/spawns.h"
#include "common/storage/object_folder.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/local_experiment.h"

namespace dreamweir::cli {
namespace {

struct CheckOptions : ConfigOptions {
  void Declare(CLI::App& app) {
    DeclareConfig(app);
    app.add_flag("--reference", reference, "Describe every setting instead")
        ->excludes("CONFIG", "--json");
  }

  bool reference = false;
};

absl::Status Check(const CheckOptions& options) {
  if (options.reference) {
    std::cout << config::ReferencePage();
    return absl::OkStatus();
  }
  if (options.config.empty() && options.overrides.empty())
    return InvalidArgument("check needs a CONFIG, settings or --reference");
  DW_ASSIGN_OR_RETURN(const LocalExperiment local, LoadLocally(options));
  const auto& [spec, env] = local;
  absl::Status here = config::CheckRunsHere(spec, env);
  if (!spec.dream().spawn().empty() && !storage::IsUrl(spec.dream().spawn()))
    here.Update(ReadSpawns(spec.dream(), env.spaces).status());
  const std::string facts = ExplainInputs(env.spaces) + "\n" + config::DescribeMemory(spec, env) +
                            "\n" + config::DescribeBottleneck(spec, env.spaces);
  // Either way, standard output can be read back as the experiment.
  if (options.json) {
    std::cout << config::ToJson(spec);
    std::cerr << facts << '\n';
  } else {
    std::cout << config::ToYaml(spec) << "\n# "
              << absl::StrReplaceAll(facts, {{"\n", "\n# "}, {"\r", " "}}) << '\n';
  }
  for (const auto& warning :
       {config::DescribeShortBudget(spec), config::DescribeSmallBatch(spec)}) {
    if (warning) std::cerr << "warning: " << *warning << '\n';
  }
  if (!here.ok()) std::cerr << "warning: train would refuse it here: " << here.message() << '\n';
  return absl::OkStatus();
}

}  // namespace

const Command kCheck = {.name = {"check", "Validate an experiment, and print it resolved"},
                        .example = "check configs/cartpole.yaml learners.count=2",
                        .declare = Bind<CheckOptions, Check>};

}  // namespace dreamweir::cli
