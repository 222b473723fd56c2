#include "tools/bench/spec.h"

#include "common/config/experiment.h"
#include "common/envs/registry.h"

namespace dreamweir::bench {

absl::StatusOr<v1::ExperimentSpec> LoadSpec(const std::string& config,
                                            const std::vector<std::string>& overrides,
                                            std::vector<std::string> defaults) {
  const bool is_override = config.find('=') != std::string::npos && !Exists(config);
  if (!config.empty() && !is_override)
    return config::LoadExperiment(config, overrides, envs::CheckWithEnv);
  if (is_override) defaults.push_back(config);
  defaults.insert(defaults.end(), overrides.begin(), overrides.end());
  return config::ResolveExperiment({}, defaults, envs::CheckWithEnv);
}

}  // namespace dreamweir::bench
