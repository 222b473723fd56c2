#include "common/config/env_settings.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/pinned_directory.h"
#include "common/base/status.h"
#include "common/config/schema/schema.h"
#include "common/config/yaml/writer.h"

namespace dreamweir::config {
namespace {

bool IsWrapper(const google::protobuf::Value& entry) {
  if (entry.has_string_value()) return absl::StrContains(entry.string_value(), ':');
  const auto& fields = entry.struct_value().fields();
  if (fields.size() != 1) return false;
  const auto& [name, kwargs] = *fields.begin();
  return absl::StrContains(name, ':') && (kwargs.has_struct_value() || kwargs.has_null_value());
}

}  // namespace

v1::EnvSpec EvaluationEnvOf(const v1::ExperimentSpec& spec) {
  v1::EnvSpec env = spec.env();
  const v1::EnvSpec& changes = spec.evaluation().env();
  // Merging would append to a list, where it should replace it.
  std::vector<const google::protobuf::FieldDescriptor*> changed;
  v1::EnvSpec::GetReflection()->ListFields(changes, &changed);
  for (const auto* field : changed) {
    if (field->number() != v1::EnvSpec::kKwargsFieldNumber)
      v1::EnvSpec::GetReflection()->ClearField(&env, field);
  }
  env.MergeFrom(changes);
  return env;
}

v1::ExperimentSpec ForEvaluation(v1::ExperimentSpec spec) {
  *spec.mutable_env() = EvaluationEnvOf(spec);
  spec.mutable_evaluation()->clear_env();
  return spec;
}

std::string DescribeTask(v1::EnvSpec env) {
  for (int i = 0; i < v1::EnvSpec::descriptor()->field_count(); ++i) {
    const Field& field = *v1::EnvSpec::descriptor()->field(i);
    if (SettingOf(field).resumable()) v1::EnvSpec::GetReflection()->ClearField(&env, &field);
  }
  v1::ExperimentSpec only_env;
  *only_env.mutable_env() = std::move(env);
  return ToJson(only_env);
}

absl::Status CheckEnv(const v1::EnvSpec& env, const std::string& section) {
  if (env.id().empty())
    return InvalidArgument(section, ".id is required, for example env: {id: CartPole-v1}");
  if (env.image_size_size() > 2)
    return InvalidArgument(section, ".image_size must be [height, width]");
  if (env.max_pool() && env.action_repeat() < 2)
    return InvalidArgument(section, ".max_pool needs an env.action_repeat of at least 2");
  if (!std::ranges::all_of(env.wrappers().values(), IsWrapper)) {
    return InvalidArgument(section, ".wrappers must be a list of MODULE:CLASS or ",
                           "{MODULE:CLASS: {its kwargs}}, such as gymnasium.wrappers:ClipAction");
  }
  return absl::OkStatus();
}

std::vector<std::string> OverridesForPickleOf(const RunDirectory& run) {
  if (!Exists(run.env_pickle())) return {};
  const nlohmann::json path = WithRealPaths(absolute(run.env_pickle()).string());
  return {"env.pickle=" + path.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)};
}

}  // namespace dreamweir::config
