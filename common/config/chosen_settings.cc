#include "common/config/chosen_settings.h"

#include <set>

#include "common/base/text.h"
#include "common/config/experiment.h"
#include "common/config/presets.h"
#include "common/config/schema/parts.h"
#include "common/config/schema/scalars.h"
#include "common/config/yaml/reader.h"
#include "common/run/run_directory.h"

namespace dreamweir::config {
namespace {

constexpr size_t kLongestValue = 200;

using Keys = std::set<std::string>;

void KeepOnly(const Keys& keys, const std::string& section, Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  for (const Field* field : fields) {
    const std::string key = JoinKey(section, field->name());
    if (IsSection(*field)) {
      KeepOnly(keys, key, *reflection.MutableMessage(&message, field));
    } else if (!keys.contains(key)) {
      reflection.ClearField(&message, field);
    }
  }
}

// Returns the keys of `all` that would have other values if the experiment gave only `given`.
Keys Unexplained(v1::ExperimentSpec spec, const Keys& given,
                 const std::map<std::string, std::string>& all) {
  KeepOnly(given, "", spec);
  ApplyPresets(spec);
  FitShardsToRanks(spec);
  ApplyDefaults(spec);
  std::map<std::string, std::string> filled = AllSettings(spec);
  Keys keys;
  for (const auto& [key, value] : all) {
    if (filled[key] != value) keys.insert(key);
  }
  return keys;
}

}  // namespace

std::map<std::string, std::string> AllSettings(const v1::ExperimentSpec& spec) {
  std::map<std::string, std::string> settings;
  if (HasAgent(spec)) settings["agent"] = AgentField(spec)->name();
  if (ModelField(spec) != nullptr) settings["dream"] = ModelField(spec)->name();
  ForEachEntry(spec, [&](const Entry& entry) {
    if (IsSet(entry.message, entry.field))
      settings[entry.key] = FormatValue(entry.message, entry.field);
    return absl::OkStatus();
  }).IgnoreError();
  return settings;
}

std::map<std::string, std::string> ChosenSettings(const v1::ExperimentSpec& spec) {
  std::map<std::string, std::string> settings = AllSettings(spec);
  Keys chosen;
  for (size_t known = 1; known != chosen.size();) {
    known = chosen.size();
    chosen.merge(Unexplained(spec, chosen, settings));
  }
  // One choice, such as a recipe, may explain many of the others.
  for (const std::string& key : Keys(chosen)) {
    chosen.erase(key);
    if (!Unexplained(spec, chosen, settings).empty()) chosen.insert(key);
  }
  chosen.insert({"agent", "dream"});
  std::erase_if(settings, [&](const auto& setting) { return !chosen.contains(setting.first); });
  return settings;
}

void DescribeSettings(const v1::ExperimentSpec& spec, v1::ExperimentStatus& status) {
  status.set_name(spec.name());
  status.set_seed(spec.seed());
  status.clear_settings();
  for (const auto& [key, value] : ChosenSettings(spec)) {
    if (key == "name" || key == "seed") continue;
    // Only a word can go without its quotes, and still read as it did.
    const bool is_word = value.size() > 2 && value.starts_with('"') &&
                         value.find_first_of(" \\,") == std::string::npos;
    (*status.mutable_settings())[key] =
        Abridge(is_word ? value.substr(1, value.size() - 2) : value, kLongestValue);
  }
}

void DescribeStoredSettings(v1::ExperimentStatus& status) {
  if (status.has_seed()) return;
  if (const auto spec = LoadExperiment(RunDirectory(status.run_dir()).config()); spec.ok())
    DescribeSettings(*spec, status);
}

}  // namespace dreamweir::config
