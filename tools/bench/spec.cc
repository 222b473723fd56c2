#include "tools/bench/spec.h"

#include "common/base/status.h"
#include "common/bridge/environments.h"

namespace dreamweir::bench {

absl::StatusOr<Subject> LoadSubject(const std::string& config,
                                    const std::vector<std::string>& overrides,
                                    std::vector<std::string> defaults) {
  Subject subject;
  const config::ExtraCheck check = bridge::CheckWithEnv(subject.spaces);
  const bool is_override = config.find('=') != std::string::npos && !Exists(config);
  if (is_override) defaults.push_back(config);
  defaults.insert(defaults.end(), overrides.begin(), overrides.end());
  DW_ASSIGN_OR_RETURN(subject.spec, config.empty() || is_override
                                        ? config::ResolveExperiment({}, defaults, check)
                                        : config::LoadExperiment(config, overrides, check));
  return subject;
}

}  // namespace dreamweir::bench
