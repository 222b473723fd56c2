#include "common/config/stored/stored_settings.h"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/yaml/writer.h"
#include "common/config/yaml/yaml_text.h"
#include "common/data/space_proto.h"

namespace dreamweir::config {
namespace {

absl::StatusOr<std::string> ReadSettingsText(const Path& file) {
  return ReadFile(file, 0, kLargestStoredConfig + 1);
}

// Returns whether `text` is complete. Every run that has a backup wrote settings_version last.
bool IsWhole(const absl::StatusOr<std::string>& text) {
  constexpr char kLastKey[] = "settings_version";
  if (!text.ok()) return false;
  const absl::StatusOr<YAML::Node> tree = ParseYaml(*text, {.is_stored = true});
  if (tree.ok()) return tree->IsMap() && (*tree)[kLastKey] && (*tree)[kLastKey].IsScalar();
  return absl::StrContains(*text, kLastKey) && !absl::StrContains(*text, '\0');
}

absl::StatusOr<Spaces> ReadSpacesFile(const Path& file) {
  DW_ASSIGN_OR_RETURN(const std::string json, ReadSettingsText(file));
  return Annotate(SpacesFromJson(json), file.string());
}

}  // namespace

absl::StatusOr<std::string> ReadStoredSettings(const RunDirectory& run, Purpose purpose) {
  absl::StatusOr<std::string> text = ReadSettingsText(run.config());
  const Path copy = run.backup().config();
  absl::StatusOr<std::string> copied = ReadSettingsText(copy);
  if (text == copied || !IsWhole(copied)) return text;
  absl::Status fault = absl::DataLossError(run.config().string() + " is missing or damaged");
  if (IsWhole(text)) {
    fault = ParseStoredExperiment(*text, run.config().string()).status();
    if (fault.ok()) return text;
    if (purpose == Purpose::kResuming) {
      return InvalidArgument(fault.message(), "\nCorrect it, or copy ", copy.string(),
                             " over it, which has the settings of the last start");
    }
  }
  spdlog::warn("taking the settings of {}, since: {}", copy.string(), fault.message());
  return copied;
}

absl::StatusOr<Spaces> ReadStoredSpaces(const RunDirectory& run) {
  absl::StatusOr<Spaces> spaces = ReadSpacesFile(run.spaces());
  if (spaces.ok()) return spaces;
  absl::StatusOr<Spaces> copied = ReadSpacesFile(run.backup().spaces());
  if (!copied.ok()) return absl::DataLossError(spaces.status().message());
  spdlog::warn("taking the spaces of {}, since: {}", run.backup().spaces().string(),
               spaces.status().message());
  return copied;
}

absl::Status WriteStoredSettings(const RunDirectory& run, const v1::ExperimentSpec& spec) {
  if (const auto before = ReadSettingsText(run.config());
      before.ok() && !ParseStoredExperiment(*before, "").ok())
    DW_RETURN_IF_ERROR(WriteFileAtomically(run.config().concat(".damaged"), *before));
  const std::string text = ToYaml(spec);
  DW_RETURN_IF_ERROR(WriteFileAtomically(run.config(), text));
  return WriteFileAtomically(run.backup().config(), text);
}

absl::Status WriteStoredSpaces(const RunDirectory& run, const Spaces& spaces) {
  const std::string json = SpacesToJson(spaces);
  DW_RETURN_IF_ERROR(WriteFileAtomically(run.spaces(), json));
  return WriteFileAtomically(run.backup().spaces(), json);
}

}  // namespace dreamweir::config
