#include "common/envs/make_env.h"

#include "common/base/status.h"
#include "common/config/checks/validation.h"
#include "common/envs/builtin/registry.h"
#include "common/envs/remote/remote_env.h"

namespace dreamweir::envs {
namespace {

// Returns the actions least likely to move a robot: the first choice, or the value nearest to 0.
Arrays IdleActions(const Spaces& spaces, int64_t count) {
  Arrays actions;
  for (const auto& [name, space] : spaces.actions) {
    Array& column = actions[column::Action(name)] = Array(space.type.Times(count));
    if (!space.continuous()) continue;
    for (size_t i = 0; float& value : column.values<float>()) {
      value = std::clamp(0.0f, space.low[i], space.high[i]);
      i = (i + 1) % space.low.size();
    }
  }
  return actions;
}

absl::Status TryEnv(const v1::ExperimentSpec& spec, config::EnvFacts& facts) {
  const bool is_local = spec.env().id().starts_with(kGymnasium);
  // A second instance shows how much memory each further one takes. A remote server may be a single
  // robot, so it is asked for only one.
  const int64_t count =
      is_local && spec.actors().count() > 0 ? std::min(2, spec.actors().envs()) : 1;
  DW_ASSIGN_OR_RETURN(const auto env,
                      MakeEnv(spec.env(), {.count = count,
                                           .seed = static_cast<uint64_t>(spec.seed()),
                                           .memory = is_local ? &facts.memory : nullptr}));
  facts.spaces = env->spaces();
  DW_RETURN_IF_ERROR(env->Reset().status());
  return env->Step(IdleActions(facts.spaces, count)).status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Env>> MakeEnv(const v1::EnvSpec& spec, const BatchOptions& options) {
  return IsBuiltIn(spec) ? MakeBuiltInEnv(spec, options.count, options.seed)
                         : MakeRemoteEnv(spec, options);
}

config::ExtraCheck CheckWithEnv(config::EnvFacts& facts) {
  return [&facts](const v1::ExperimentSpec& spec) {
    // Nothing has been started, so whatever went wrong is the user's to mend.
    if (const absl::Status tried = TryEnv(spec, facts); !tried.ok())
      return InvalidArgument(tried.message());
    return config::CheckFitsSpaces(spec, facts.spaces);
  };
}

}  // namespace dreamweir::envs
