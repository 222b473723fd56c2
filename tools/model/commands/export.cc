#include <absl/strings/ascii.h>

#include <iostream>

#include "common/agents/registry.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/data/space_proto.h"
#include "common/formats/encoder_file.h"
#include "common/nn/core/device.h"
#include "common/nn/core/parameters.h"
#include "common/onnx/policy_model.h"
#include "common/run/summary.h"
#include "tools/model/commands/commands.h"
#include "tools/model/saved_experiment.h"

namespace dreamweir::cli {
namespace {

constexpr char kSafetensors[] = "safetensors";
constexpr char kOnnx[] = "onnx";

struct ExportOptions : ModelOptions {
  void Declare(CLI::App& app) {
    ModelOptions::Declare(app, "A run's directory, one of its checkpoints, or an export");
    DeclareBest(app);
    app.add_option("--format", format,
                   "By default onnx if --output ends in .onnx, or else safetensors")
        ->check(CLI::IsMember(std::vector<std::string>{kSafetensors, kOnnx}));
    app.add_option("-o,--output", output,
                   "By default policy.FORMAT, or policy-best.FORMAT, in the run's directory");
    app.add_flag("--sample", sample,
                 "For ONNX: sample actions by the input noise, instead of taking the most likely");
  }

  std::string format, output;
  bool sample = false;
};

absl::StatusOr<std::string> FormatOf(const ExportOptions& options) {
  constexpr std::string_view kOthers[] = {
      ".ort",   ".pt",     ".pth",     ".pt2",  ".ptl", ".jit", ".ckpt", ".pb",  ".tflite", ".h5",
      ".keras", ".engine", ".mlmodel", ".gguf", ".zip", ".npz", ".npy",  ".pkl", ".json"};
  const std::string extension = absl::AsciiStrToLower(Path(options.output).extension().string());
  const std::string usual = extension == ".onnx" ? kOnnx : kSafetensors;
  std::string format = options.format.empty() ? usual : options.format;
  const bool names_format = extension == ".onnx" || extension == ".safetensors";
  if (std::ranges::count(kOthers, extension) > 0 || (names_format && format != usual)) {
    return InvalidArgument("export writes ",
                           options.format.empty() ? "safetensors or onnx" : format, ", and no ",
                           extension, " file; let --output end in .", format);
  }
  if (options.sample && format != kOnnx)
    return InvalidArgument("--sample is for --format onnx; a safetensors export can do both");
  return format;
}

bool IsExport(const Path& file, const std::string& format) {
  if (format == kSafetensors) {
    const absl::StatusOr<Weights> earlier = ReadWeights(file);
    return earlier.ok() && !earlier->settings.empty();
  }
  v1::OnnxModel earlier;
  return earlier.ParseFromString(ReadFile(file).value_or("")) &&
         earlier.producer_name() == onnx::kProducer;
}

absl::StatusOr<Path> FileFor(const ExportOptions& options, const std::string& format) {
  if (options.output.empty() && !is_directory(Path(options.source)))
    return InvalidArgument("a checkpoint or an export needs --output, as does a run at s3://");
  Path file = options.output.empty()
                  ? RunDirectory(options.source).exported_policy(format, options.best)
                  : Path(options.output);
  if (!Exists(file) || IsExport(file, format)) return file;
  return absl::FailedPreconditionError(
      file.string() + " exists, and is no earlier export; choose another --output");
}

absl::StatusOr<v1::ExperimentSpec> SpecToExport(const ExportOptions& options,
                                                const Weights& model) {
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
  return spec;
}

// `model` has the settings, the spaces and the counters.
std::string AsSafetensors(Weights model, const agents::Policy& policy, const Spaces& spaces) {
  model.arrays = nn::ToArrays(policy.weights());
  if (spaces.encoder != nullptr) model.arrays[kEncoderGraph] = GraphAsArray(spaces.encoder->graph);
  for (const auto& [name, mode] : {std::pair{"graphs/greedy", agents::ActingMode::kGreedy},
                                   {"graphs/sample", agents::ActingMode::kSample}}) {
    model.arrays[name] =
        GraphAsArray(onnx::ModelOf(policy, spaces, mode, onnx::Audience::kPythonPackage));
  }
  return EncodeWeights(model);
}

absl::StatusOr<std::string> AsOnnx(const Weights& model, const agents::Policy& policy,
                                   const Spaces& spaces, bool samples) {
  v1::OnnxModel file = onnx::ModelOf(
      policy, spaces, samples ? agents::ActingMode::kSample : agents::ActingMode::kGreedy,
      onnx::Audience::kAnyRuntime);
  for (const auto& [key, value] : {std::pair{"settings", model.settings},
                                   {"spaces", model.spaces},
                                   {"env_steps", absl::StrCat(model.env_steps)},
                                   {"updates", absl::StrCat(model.updates)}}) {
    v1::OnnxModel::Property& property = *file.add_metadata();
    property.set_key(key);
    property.set_value(value);
  }
  if (std::cmp_greater(file.ByteSizeLong(), std::numeric_limits<int32_t>::max()))
    return InvalidArgument("the policy is larger than the 2GiB that an ONNX file can have");
  return file.SerializeAsString();
}

absl::Status Export(const ExportOptions& options) {
  DW_ASSIGN_OR_RETURN(const std::string format, FormatOf(options));
  DW_ASSIGN_OR_RETURN(Weights model, ReadModel(options));
  DW_ASSIGN_OR_RETURN(const Path file, FileFor(options, format));
  DW_ASSIGN_OR_RETURN(const v1::ExperimentSpec spec, SpecToExport(options, model));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, SavedSpaces(options, model));
  nn::PrepareForCompute(/*threads=*/1, /*fused=*/false);
  const auto policy = agents::MakePolicy(spec, spaces);
  DW_RETURN_IF_ERROR(nn::Load(model.arrays, policy->weights()));
  model.arrays.clear();
  model.settings = config::ToJson(spec);
  if (model.spaces.empty()) model.spaces = SpacesToJson(spaces);
  DW_ASSIGN_OR_RETURN(const std::string contents,
                      format == kOnnx ? AsOnnx(model, *policy, spaces, options.sample)
                                      : AsSafetensors(model, *policy, spaces));
  DW_RETURN_IF_ERROR(WriteFileAtomically(file, contents));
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
                         .example = "export runs/first --format onnx --output policy.onnx",
                         .declare = Bind<ExportOptions, Export>};

}  // namespace dreamweir::cli
