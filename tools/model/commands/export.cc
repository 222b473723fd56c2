#include <absl/strings/ascii.h>

#include <iostream>

#include "common/agents/registry.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/data/space_proto.h"
#include "common/nn/core/parameters.h"
#include "common/run/summary.h"
#include "tools/model/commands/commands.h"
#include "tools/model/saved_experiment.h"

namespace dreamweir::cli {
namespace {

struct ExportOptions : ModelOptions {
  void Declare(CLI::App& app) {
    ModelOptions::Declare(app, "A run's directory, or one of its checkpoints");
    DeclareBest(app);
    app.add_option(
        "-o,--output", output,
        "By default policy.safetensors, or policy-best.safetensors, in the run's directory");
  }

  std::string output;
};

absl::Status CheckFormat(const Path& file) {
  constexpr std::string_view kOthers[] = {
      ".onnx", ".ort",   ".pt",     ".pth",     ".pt2",  ".ptl", ".jit", ".ckpt", ".pb",  ".tflite",
      ".h5",   ".keras", ".engine", ".mlmodel", ".gguf", ".zip", ".npz", ".npy",  ".pkl", ".json"};
  const std::string extension = absl::AsciiStrToLower(file.extension().string());
  if (std::ranges::count(kOthers, extension) == 0) return absl::OkStatus();
  return InvalidArgument("export writes safetensors, and no ", extension,
                         " file; let --output end in .safetensors");
}

absl::Status Export(const ExportOptions& options) {
  DW_RETURN_IF_ERROR(CheckFormat(options.output));
  DW_ASSIGN_OR_RETURN(Weights model, ReadModel(options));
  // Those would only name this machine's files.
  DW_ASSIGN_OR_RETURN(
      v1::ExperimentSpec spec,
      config::ParseStoredExperiment(
          model.settings, options.source,
          {"env.python=null", "env.pickle=null", "init_from=null", "replay.preload=null",
           "dream=null", "cluster=null", "deterministic=null", "stop.dream_steps=null",
           "replay.selector=null", "actors.count=1", "replay.shards=1"}));
  if (spec.evaluation().has_env()) {
    spec.mutable_evaluation()->mutable_env()->clear_python();
    spec.mutable_evaluation()->mutable_env()->clear_pickle();
  }
  DW_ASSIGN_OR_RETURN(const Spaces spaces, SavedSpaces(options, model));
  const auto policy = agents::MakePolicy(spec, spaces);
  DW_RETURN_IF_ERROR(nn::Load(model.arrays, policy->weights()));
  model.arrays = nn::ToArrays(policy->weights());
  model.settings = config::ToJson(spec);
  if (model.spaces.empty()) model.spaces = SpacesToJson(spaces);

  const Path source = options.source;
  if (options.output.empty() && !is_directory(source))
    return InvalidArgument("a checkpoint needs --output");
  const RunDirectory run(source);
  const Path usual = options.best ? run.exported_best_policy() : run.exported_policy();
  const Path file = options.output.empty() ? usual : Path(options.output);
  if (Exists(file)) {
    const absl::StatusOr<Weights> earlier = ReadWeights(file);
    if (!earlier.ok() || earlier->settings.empty())
      return absl::FailedPreconditionError(
          file.string() + " exists, and is no earlier export; choose another --output");
  }
  DW_RETURN_IF_ERROR(WriteFileAtomically(file, EncodeWeights(model)));
  const int64_t parameters = nn::CountElements(policy->weights());
  std::cout << (options.json ? FormatJson({{"path", file.string()},
                                           {"parameters", parameters},
                                           {"env_steps", model.env_steps},
                                           {"updates", model.updates}})
                             : file.string() + "\n");
  return absl::OkStatus();
}

}  // namespace

const Command kExport = {.name = kExportName,
                         .example = "export runs/first --output policy.safetensors",
                         .declare = Bind<ExportOptions, Export>};

}  // namespace dreamweir::cli
