#include "common/envs/builtin/registry.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/checks/validation.h"
#include "common/envs/builtin/options.h"
#include "common/envs/builtin/simulations.h"

namespace dreamweir::envs {
namespace {

struct BuiltIn {
  std::string_view id;
  std::unique_ptr<Simulation> (*make)(Options&);
};

constexpr BuiltIn kBuiltIn[] = {
    {"Acrobot-v1", [](Options&) { return MakeAcrobot(); }},
    {"CartPole-v1", [](Options&) { return MakeCartPole(); }},
    {"Catch-v0",
     [](Options& options) {
       const int size = options.Integer("size", 32, kCatchCells, 1024);
       return MakeCatch(size, options.Integer("background", 0, 0, 254));
     }},
    {"DeepSea-v0",
     [](Options& options) { return MakeDeepSea(options.Integer("size", 20, 2, 256)); }},
    {"MountainCar-v0", [](Options&) { return MakeMountainCar(); }},
    {"MountainCarContinuous-v0", [](Options&) { return MakeContinuousMountainCar(); }},
    {"Pendulum-v1", [](Options&) { return MakePendulum(); }},
    {"Recall-v0",
     [](Options& options) { return MakeRecall(options.Integer("delay", 20, 1, 1'000'000)); }},
};

absl::Status RefusePythonSettings(const v1::EnvSpec& spec) {
  for (const auto& [key, set] : {std::pair{"max_pool", spec.max_pool()},
                                 {"noops", spec.noops() > 0},
                                 {"pixels", spec.pixels()},
                                 {"image_size", !spec.image_size().empty()},
                                 {"grey", spec.grey()},
                                 {"flatten", spec.flatten()},
                                 {"channels", spec.has_channels()},
                                 {"observations", !spec.observations().empty()},
                                 {"critic_observations", !spec.critic_observations().empty()},
                                 {"wrappers", !spec.wrappers().values().empty()},
                                 {"life_loss", spec.life_loss()},
                                 {"fire_reset", spec.fire_reset()}}) {
    if (set)
      return InvalidArgument("env.", key, " is for gymnasium: and python: ids, but ", spec.id(),
                             " is built in");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Env>> MakeBuiltInEnv(const v1::EnvSpec& spec, int64_t count,
                                                    uint64_t seed) {
  std::vector<std::string> known;
  for (const BuiltIn& built_in : kBuiltIn) {
    known.emplace_back(built_in.id);
    if (built_in.id != spec.id()) continue;
    DW_RETURN_IF_ERROR(RefusePythonSettings(spec));
    Options options(spec);
    std::unique_ptr<Simulation> simulation = built_in.make(options);
    DW_RETURN_IF_ERROR(options.status());
    return std::make_unique<SimulatedEnv>(std::move(simulation), count, seed,
                                          spec.max_episode_steps(),
                                          std::max(1, spec.action_repeat()));
  }
  return InvalidArgument("env.id ", spec.id(), " is not a known environment; ",
                         Suggest(spec.id(), known),
                         " (for one of Gymnasium's, write gymnasium:", spec.id(), ")");
}

absl::StatusOr<Spaces> SpacesOf(const v1::EnvSpec& spec) {
  DW_ASSIGN_OR_RETURN(const std::unique_ptr<Env> env, MakeBuiltInEnv(spec, 1, 0));
  return env->spaces();
}

absl::Status CheckWithBuiltInEnv(const v1::ExperimentSpec& spec) {
  DW_ASSIGN_OR_RETURN(const Spaces spaces, SpacesOf(spec.env()));
  return config::CheckFitsSpaces(spec, spaces);
}

}  // namespace dreamweir::envs
