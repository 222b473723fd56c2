// `dreamweir export`
#include <iostream>

#include "common/agents/registry.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/experiment.h"
#include "common/config/writer.h"
#include "common/data/space_proto.h"
#include "common/nn/parameters.h"
#include "common/telemetry/saved_model.h"
#include "common/telemetry/summary.h"
#include "tools/model/commands.h"

namespace dreamweir::cli {

absl::Status Export(const Options& options) {
  DW_ASSIGN_OR_RETURN(Weights model, telemetry::ReadSavedModel(options.source));
  // Those would only name this machine's files.
  DW_ASSIGN_OR_RETURN(const auto spec,
                      config::ParseStoredExperiment(
                          model.settings, options.source,
                          {"env.python=null", "init_from=null", "replay.preload=null", "dream=null",
                           "cluster=null", "deterministic=null", "stop.dream_steps=null",
                           "replay.selector=null", "actors.count=1", "replay.shards=1"}));
  DW_ASSIGN_OR_RETURN(const Spaces spaces, Annotate(SpacesFromJson(model.spaces), options.source));
  const auto policy = agents::MakePolicy(spec, spaces);
  DW_RETURN_IF_ERROR(nn::Load(model.arrays, policy->weights()));
  model.arrays = nn::ToArrays(policy->weights());
  model.settings = config::ToJson(spec);

  const Path source = options.source;
  if (options.output.empty() && !is_directory(source))
    return InvalidArgument("a checkpoint needs --output");
  const Path file = options.output.empty() ? source / "policy.safetensors" : Path(options.output);
  if (Exists(file)) {
    const absl::StatusOr<Weights> earlier = ReadWeights(file);
    if (!earlier.ok() || earlier->settings.empty())
      return absl::FailedPreconditionError(
          file.string() + " exists, and is no earlier export; choose another --output");
  }
  DW_RETURN_IF_ERROR(WriteFileAtomically(file, EncodeWeights(model)));
  const int64_t parameters = nn::CountElements(policy->weights());
  std::cout << (options.json ? telemetry::Format({{"path", file.string()},
                                                  {"parameters", parameters},
                                                  {"env_steps", model.env_steps},
                                                  {"updates", model.updates}})
                             : file.string() + "\n");
  return absl::OkStatus();
}

}  // namespace dreamweir::cli
