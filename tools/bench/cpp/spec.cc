#include "tools/bench/cpp/spec.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/config/command_line.h"
#include "common/encoders/exporter.h"
#include "common/envs/make_env.h"

namespace dreamweir::bench {

absl::StatusOr<Subject> LoadSubject(const std::string& config,
                                    const std::vector<std::string>& overrides,
                                    std::vector<std::string> defaults) {
  Subject subject;
  config::EnvFacts env;
  const config::ExtraCheck check = envs::CheckWithEnv(env);
  const auto names_other_agent = [](const std::string& one) {
    return one.starts_with("agent") && !one.starts_with("agent.dreamer_v3");
  };
  if (std::ranges::any_of(overrides, names_other_agent))
    std::erase_if(defaults, [](const auto& one) { return one.starts_with("agent."); });
  defaults.insert(defaults.end(), overrides.begin(), overrides.end());
  DW_ASSIGN_OR_RETURN(subject.spec, config::LoadFromCommandLine(
                                        config, config.empty() ? defaults : overrides, check));
  DW_ASSIGN_OR_RETURN(env.spaces.encoder, encoders::ExportEncoder(subject.spec, env));
  subject.spaces = std::move(env.spaces);
  return subject;
}

}  // namespace dreamweir::bench
