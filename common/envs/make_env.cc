#include "common/envs/make_env.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/config/checks/validation.h"
#include "common/config/env_settings.h"
#include "common/config/schema/parts.h"
#include "common/data/space_proto.h"
#include "common/envs/builtin/registry.h"
#include "common/envs/parallel_env.h"
#include "common/envs/remote/remote_env.h"

namespace dreamweir::envs {
namespace {

// Returns the actions least likely to move a robot: the first legal choice, or the value nearest to
// 0.
Arrays IdleActions(const Spaces& spaces, const Arrays& rows) {
  const int64_t count = rows.at(column::kReward).rows();
  Arrays actions;
  int64_t offset = 0;  // Of the next element's choices in a mask.
  for (const auto& [name, space] : spaces.actions) {
    Array& column = actions[column::Action(name)] = Array(space.type.Times(count));
    for (size_t i = 0; i < space.low.size(); ++i) {
      for (int64_t env = 0; env < count; ++env)
        column.row<float>(env)[i] = std::clamp(0.0f, space.low[i], space.high[i]);
    }
    for (size_t i = 0; spaces.has_action_mask && i < space.choices.size(); ++i) {
      for (int64_t env = 0; env < count; ++env) {
        const auto legal = rows.at(column::kActionMask).row<uint8_t>(env).subspan(offset);
        column.row<int64_t>(env)[i] = std::ranges::find(legal, 1) - legal.begin();
      }
      offset += space.choices[i];
    }
  }
  return actions;
}

absl::StatusOr<Spaces> TryEnv(const v1::EnvSpec& spec, const BatchOptions& options,
                              Arrays* rows = nullptr) {
  DW_ASSIGN_OR_RETURN(const auto env, MakeEnv(spec, options));
  DW_ASSIGN_OR_RETURN(const Arrays first, env->Reset());
  DW_ASSIGN_OR_RETURN(const Arrays second, env->Step(IdleActions(env->spaces(), first)));
  if (rows != nullptr) AppendRows(second, *rows = first);
  return env->spaces();
}

absl::Status TryOtherServers(const v1::ExperimentSpec& spec, const Spaces& spaces) {
  const std::vector<std::string> servers = ServersOf(spec.env());
  const v1::ActorsSpec& actors = spec.actors();
  const int64_t processes = int64_t{actors.count()} * std::min(actors.processes(), actors.envs());
  if (processes > 0 && processes < std::ssize(servers)) {
    return InvalidArgument("env.id names ", servers.size(), " servers, but the actors make only ",
                           processes, " connections; raise actors.processes or actors.count");
  }
  for (int64_t i = 1; i < std::ssize(servers); ++i) {
    DW_ASSIGN_OR_RETURN(const Spaces own, TryEnv(spec.env(), {.first_process = i}));
    DW_RETURN_IF_ERROR(Annotate(CheckSameSpaces(own, spaces), "the server " + servers[i]));
  }
  return absl::OkStatus();
}

absl::Status TryEnvs(const v1::ExperimentSpec& spec, config::EnvFacts& facts) {
  if (IsBuiltIn(spec.env()) && spec.actors().processes() > 1) {
    return InvalidArgument("actors.processes must be 1 for the built-in ", spec.env().id(),
                           ", which runs inside the actor; raise actors.count instead");
  }
  const bool is_local = IsLocalPython(spec.env());
  // A second instance shows how much memory each further one takes. A remote server may be a single
  // robot, so it is asked for only one.
  const int64_t count =
      is_local && spec.actors().count() > 0 ? std::min(2, spec.actors().envs()) : 1;
  const auto seed = static_cast<uint64_t>(spec.seed());
  DW_ASSIGN_OR_RETURN(
      facts.spaces,
      TryEnv(spec.env(),
             {.count = count, .seed = seed, .memory = is_local ? &facts.memory : nullptr},
             &facts.examples));
  if (spec.env().id().starts_with(kRemote)) DW_RETURN_IF_ERROR(TryOtherServers(spec, facts.spaces));
  if (facts.spaces.has_action_mask && spec.has_dream())
    facts.spaces.notes.emplace_back(
        "the dream predicts no action mask, so all actions are legal in it");
  if (!spec.evaluation().has_env() || !config::HasEvaluator(spec)) return absl::OkStatus();
  DW_ASSIGN_OR_RETURN(
      const Spaces evaluated,
      Annotate(TryEnv(config::EvaluationEnvOf(spec), {.seed = seed}), "evaluation.env"));
  return Annotate(CheckSameSpaces(evaluated, facts.spaces), "evaluation.env");
}

}  // namespace

std::vector<std::string> ServersOf(const v1::EnvSpec& spec) {
  std::vector<std::string> servers = absl::StrSplit(spec.id().substr(kRemote.size()), ',');
  for (std::string& server : servers)
    server = std::string(absl::StripPrefix(absl::StripAsciiWhitespace(server), kRemote));
  return servers;
}

BatchOptions BatchOptions::Part(int64_t index, int64_t parts) const {
  const int64_t used = std::clamp<int64_t>(processes, 1, count);
  const int64_t begin_process = used * index / parts;
  const int64_t end_process = used * (index + 1) / parts;
  const int64_t begin = count * begin_process / used;
  BatchOptions part = *this;
  part.processes = end_process - begin_process;
  part.first_process = first_process + begin_process;
  part.first = first + begin;
  part.count = count * end_process / used - begin;
  part.drawn = std::max<int64_t>(0, drawn - begin);
  return part;
}

absl::StatusOr<std::unique_ptr<Env>> MakeEnv(const v1::EnvSpec& spec, const BatchOptions& options) {
  if (IsBuiltIn(spec)) return MakeBuiltInEnv(spec, options.count, options.seed);
  const int64_t processes = std::min(options.processes, options.count);
  if (processes <= 1) return MakeRemoteEnv(spec, options);
  return MakeParallelEnv(processes, [&](int64_t index) {
    return MakeRemoteEnv(spec, options.Part(index, processes));
  });
}

config::ExtraCheck CheckWithEnv(config::EnvFacts& facts) {
  return [&facts](const v1::ExperimentSpec& spec) {
    // Nothing has been started, so whatever went wrong is the user's to mend.
    if (const absl::Status tried = TryEnvs(spec, facts); !tried.ok())
      return InvalidArgument(tried.message());
    return config::CheckFitsSpaces(spec, facts.spaces);
  };
}

}  // namespace dreamweir::envs
