#include "common/config/experiment.h"

#include "common/base/status.h"
#include "common/config/presets.h"
#include "common/config/reader.h"
#include "common/config/validation.h"
#include "common/config/yaml_text.h"

namespace dreamweir::config {
namespace {

absl::StatusOr<v1::ExperimentSpec> Resolve(v1::ExperimentSpec spec,
                                           const std::vector<std::string>& overrides,
                                           const ExtraCheck& check, Origins origins) {
  for (const std::string& assignment : overrides) {
    DW_RETURN_IF_ERROR(ApplyOverride(assignment, spec, origins));
  }
  ApplyAgentPreset(spec);
  ApplyDefaults(spec);
  ApplySizePreset(spec);
  DW_RETURN_IF_ERROR(origins.Locate(Validate(spec)));
  if (check) DW_RETURN_IF_ERROR(origins.Locate(check(spec)));
  return spec;
}

}  // namespace

absl::StatusOr<v1::ExperimentSpec> LoadExperiment(const Path& file,
                                                  const std::vector<std::string>& overrides,
                                                  const ExtraCheck& check) {
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, 0, kLargestConfig + 1));
  v1::ExperimentSpec spec;
  Origins origins;
  DW_RETURN_IF_ERROR(ApplyYaml(text, file.string(), spec, origins));
  return Resolve(std::move(spec), overrides, check, std::move(origins));
}

absl::StatusOr<v1::ExperimentSpec> ResolveExperiment(v1::ExperimentSpec spec,
                                                     const std::vector<std::string>& overrides,
                                                     const ExtraCheck& check) {
  return Resolve(std::move(spec), overrides, check, {});
}

absl::StatusOr<v1::ReplaySpec> ResolveReplay(const std::vector<std::string>& overrides) {
  v1::ExperimentSpec spec;
  Origins origins;
  for (const std::string& assignment : overrides)
    DW_RETURN_IF_ERROR(ApplyOverride(assignment, spec, origins));
  ApplyDefaults(spec);
  DW_RETURN_IF_ERROR(CheckBounds(spec));
  return spec.replay();
}

}  // namespace dreamweir::config
