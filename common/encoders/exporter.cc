#include "common/encoders/exporter.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/config/schema/parts.h"
#include "common/data/array_proto.h"
#include "common/data/space_proto.h"
#include "common/envs/make_env.h"
#include "common/envs/remote/python_session.h"
#include "common/formats/encoder_graph.h"
#include "common/formats/safetensors.h"

namespace dreamweir::encoders {
namespace {

constexpr size_t kShownOutput = 2000;

v1::EncoderRequest RequestFor(const v1::ExperimentSpec& spec, const config::EnvFacts& env,
                              const std::string& pickle) {
  const auto& network = config::PartOf<v1::NetworkSpec>(spec);
  v1::EncoderRequest request;
  request.set_factory(config::EncoderOf(spec));
  request.set_pickle(pickle);
  request.set_seed(spec.seed());
  *request.mutable_spaces() = ToProto(env.spaces);
  Arrays examples;
  for (const auto& [name, type] : env.spaces.observations)
    examples[name] = env.examples.at(column::Observation(name));
  MoveToProto(std::move(examples), *request.mutable_examples());
  request.set_frame_stack(std::max(1, network.frame_stack()));
  request.set_normalized(network.normalize_observations());
  if (envs::IsBuiltIn(spec.env())) request.set_built_in(spec.env().id());
  for (const std::string_view name : EncoderOperators()) request.add_operators(name);
  return request;
}

// A simulator's own interpreter need not have torch, and the one that pip installed Dreamweir into
// does.
absl::StatusOr<Path> FindPythonWithTorch(const v1::EnvSpec& env) {
  const char* const own = std::getenv("DREAMWEIR_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  return envs::FindPython(own != nullptr && *own != 0 ? own : env.python());
}

// The process reads `request` in the directory, and writes `encoder` or `refusal` there.
absl::Status RunExporter(const v1::EnvSpec& env, const Path& directory,
                         const std::stop_token& stop) {
  DW_ASSIGN_OR_RETURN(const Path python, FindPythonWithTorch(env));
  DW_ASSIGN_OR_RETURN(
      ChildProcess process,
      ChildProcess::Start({python, "-m", "dreamweir._encoders", directory}, directory / "log"));
  const absl::Time deadline = SteadyNow() + absl::Seconds(env.start_seconds());
  while (!process.Await(absl::Milliseconds(100))) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    if (SteadyNow() > deadline) {
      return InvalidArgument("it was not exported within env.start_seconds, which is ",
                             env.start_seconds());
    }
  }
  if (const auto refusal = ReadFile(directory / "refusal"); refusal.ok())
    return InvalidArgument(*refusal);
  if (Exists(directory / "encoder") && process.Poll().value().code == 0) return absl::OkStatus();
  std::string output = ReadFile(directory / "log").value_or("");
  // It goes into messages, which must be valid UTF-8.
  std::ranges::replace_if(output, [](char byte) { return !absl::ascii_isascii(byte); }, '?');
  return InvalidArgument(python.string(), " ", process.Poll().value().description,
                         ". It must have the packages dreamweir and torch; DREAMWEIR_PYTHON names "
                         "another interpreter. Its output:\n",
                         Abridge(absl::StripAsciiWhitespace(output), kShownOutput));
}

absl::StatusOr<SharedEncoder> Export(const v1::ExperimentSpec& spec, const config::EnvFacts& env,
                                     const ExportOptions& options) {
  if (config::EncoderOf(spec) == kPickled && options.pickle.empty()) {
    return InvalidArgument(
        "it was passed to dreamweir.train, and is not stored here. Pass encoder= ",
        "there again, or set this to MODULE:CALLABLE");
  }
  const TemporaryDirectory directory;
  DW_RETURN_IF_ERROR(WriteFileAtomically(
      directory / "request", RequestFor(spec, env, options.pickle).SerializeAsString()));
  DW_RETURN_IF_ERROR(RunExporter(spec.env(), directory.path(), options.stop));
  // The metadata that a run's file adds needs some room too.
  if (std::cmp_greater(file_size(directory / "encoder"), kLargestEncoder - (1 << 20)))
    return InvalidArgument("its weights take more than ", FormatBytes(kLargestEncoder));
  DW_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(directory / "encoder"));
  DW_ASSIGN_OR_RETURN(Safetensors file, DecodeSafetensors(bytes));
  DW_ASSIGN_OR_RETURN(UserEncoder encoder, EncoderFromArrays(std::move(file.arrays)));
  return std::make_shared<UserEncoder>(std::move(encoder));
}

}  // namespace

absl::StatusOr<SharedEncoder> ExportEncoder(const v1::ExperimentSpec& spec,
                                            const config::EnvFacts& env,
                                            const ExportOptions& options) {
  if (config::EncoderOf(spec).empty()) return nullptr;
  return Annotate(Export(spec, env, options),
                  absl::StrCat("agent.", config::AgentField(spec)->name(), ".encoder"));
}

}  // namespace dreamweir::encoders
