#include "common/config/stored/migration.h"

#include "common/config/agent_rules.h"
#include "common/config/schema/free_form.h"
#include "common/config/yaml/reader.h"

namespace dreamweir::config {
namespace {

void DropNulls(google::protobuf::Struct& mapping) {
  auto& fields = *mapping.mutable_fields();
  for (auto item = fields.begin(); item != fields.end();) {
    if (item->second.has_struct_value()) DropNulls(*item->second.mutable_struct_value());
    item = item->second.has_null_value() ? fields.erase(item) : std::next(item);
  }
}

}  // namespace

void FillFirstVersion(v1::ExperimentSpec& spec) {
  FillUnset("env={resize: box, normalizing_wrappers: true, images: version_1}", spec);
  FillUnset("env.action_masks=false", spec);
  if (spec.env().has_max_episode_steps()) FillUnset("env.suite_time_limit=true", spec);
  if (spec.env().has_kwargs()) {
    RoundNumbers(*spec.mutable_env()->mutable_kwargs());
    MakeWholeNumbersIntegers(*spec.mutable_env()->mutable_kwargs());
    DropNulls(*spec.mutable_env()->mutable_kwargs());
  }
  if (const Field* model = ModelField(spec)) RulesOfModel(model->name()).FillFirstVersion(spec);
  if (HasAgent(spec)) RulesOf(spec).FillFirstVersion(spec);
}

}  // namespace dreamweir::config
