#include "common/config/stored_settings.h"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "common/base/status.h"
#include "common/config/experiment.h"
#include "common/config/writer.h"
#include "common/config/yaml_text.h"
#include "common/data/space_proto.h"

namespace dreamweir::config {
namespace {

absl::StatusOr<std::string> ReadSettingsText(const Path& file) {
  return ReadFile(file, 0, kLargestStoredConfig + 1);
}

absl::Status CheckSettings(const absl::StatusOr<std::string>& text, const Path& file) {
  DW_RETURN_IF_ERROR(text.status());
  DW_RETURN_IF_ERROR(ParseStoredExperiment(*text, file.string()).status());
  // Wherever there is a copy, this was written, and last.
  if (absl::StrContains(*text, "settings_version")) return absl::OkStatus();
  return absl::DataLossError(file.string() + " is cut short");
}

absl::StatusOr<Spaces> ReadSpacesFile(const Path& file) {
  DW_ASSIGN_OR_RETURN(const std::string json, ReadSettingsText(file));
  return Annotate(SpacesFromJson(json), file.string());
}

}  // namespace

absl::StatusOr<std::string> ReadStoredSettings(const RunDirectory& run) {
  absl::StatusOr<std::string> text = ReadSettingsText(run.config());
  const Path copy = run.backup().config();
  absl::StatusOr<std::string> copied = ReadSettingsText(copy);
  if (!copied.ok() || text == copied) return text;
  const absl::Status damage = CheckSettings(text, run.config());
  if (damage.ok() || !CheckSettings(copied, copy).ok()) return text;
  spdlog::warn("taking the settings of {}, since: {}", copy.string(), damage.message());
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
