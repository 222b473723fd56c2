#include "common/bridge/environments.h"

#include "common/base/status.h"
#include "common/bridge/remote_env.h"
#include "common/config/validation.h"
#include "common/envs/registry.h"

namespace dreamweir::bridge {

absl::StatusOr<std::unique_ptr<envs::Env>> MakeEnv(const v1::EnvSpec& spec,
                                                   const BatchOptions& options) {
  return IsBuiltIn(spec) ? envs::MakeEnv(spec, options.count, options.seed)
                         : MakeRemoteEnv(spec, options);
}

config::ExtraCheck CheckWithEnv(Spaces& spaces) {
  return [&spaces](const v1::ExperimentSpec& spec) {
    const auto env = MakeEnv(spec.env(), {});
    // Nothing has been started, so whatever went wrong is the user's to mend.
    if (!env.ok()) return InvalidArgument(env.status().message());
    spaces = (*env)->spaces();
    return config::CheckFitsSpaces(spec, spaces);
  };
}

}  // namespace dreamweir::bridge
